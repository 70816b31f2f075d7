// Twins: the two never both take requests, only an approved version gets them, and no change reaches the pods that have them.
import { SLUICE } from '../cluster/admission.ts';
import { isAlive, isServing, versionOf } from '../cluster/objects.ts';

export function checkTwins(sim) {
  const { server, user, reaction } = sim;
  const podsOf = (color) => server.list('Pod').filter((pod) => pod.metadata.labels.color === color && isAlive(pod));
  let live;

  server.watch('Service', (after, before, actor) => {
    if (after?.metadata.name !== 'web') return;
    const { color } = after.spec.selector;
    if (live && !color) sim.fail('Twins', 'the Service selects both sets');
    if (live && color && color !== live) judgeExchange(color, actor);
    live = color ?? live;
  });

  function judgeExchange(color, actor) {
    if (actor !== SLUICE) sim.fail('Twins', `a write by ${actor} makes ${color} live`);
    const unapproved = podsOf(color)
      .map(versionOf)
      .find((version) => !user.granted.has(`${color} ${version}`));
    // With no Rollout to hold them, changes go straight to the pods.
    if (unapproved && !user.left)
      sim.fail('Held', `${color} becomes live with ${unapproved}, which nobody has approved`);
    const loses = podsOf(live).some(isServing) && !podsOf(color).some(isServing);
    if (loses && !sim.excuse({ reaction: reaction.isUpset }))
      sim.fail('No lost request', `${color} becomes live with no ready pod`);
  }

  server.watch('Pod', (pod, before, actor) => {
    if (!pod || user.left || sim.operator.busy) return;
    const { color } = pod.metadata.labels;
    if (!before && color === live && !user.granted.has(`${color} ${versionOf(pod)}`)) {
      sim.fail('Held', `the live set ${color} gets a pod of ${versionOf(pod)}`);
    }
    const isStopped = before && isServing(before) && !isAlive(pod) && actor !== 'fault';
    const isRouted = sim.routers.some((router) => router.targetsOf('web').includes(pod.metadata.uid));
    if (isStopped && isRouted && !sim.excuse({ reaction: reaction.isUpset })) {
      sim.fail('No lost request', `${pod.metadata.name} goes while it has requests`);
    }
  });

  server.watch('*', (after, before, actor) => {
    const isUsers = ['StatefulSet', 'Service'].includes(before?.kind) && before.metadata.name !== 'web-canary';
    if (!after && actor === SLUICE && isUsers)
      sim.fail('Restored', `Sluice deleted ${before.kind} ${before.metadata.name}`);
  });
}
