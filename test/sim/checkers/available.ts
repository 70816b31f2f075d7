// Available: Sluice never takes available pods below replicas − maxUnavailable.
import { SLUICE } from '../cluster/admission.ts';
import { controllerOf, isAvailable, isServing, limitsOf, scaled, total, versionOf } from '../cluster/objects.ts';

export function checkAvailable(sim) {
  const { server, setup, user, clock, reaction } = sim;

  server.watch('Deployment', (after) => {
    if (after?.spec.strategy.type === 'Recreate' && !after.spec.paused && setup.limits !== 'Recreate') {
      sim.fail('Available', 'the Deployment runs unpaused under the Recreate stand-in');
    }
  });

  server.watch('Pod', (after, pod, actor) => {
    const wasLost = after && pod && isAvailable(pod, user.workload, clock.nowMs) && !isServing(after);
    if (!wasLost || !sim.workload || !isSluicesDoing(pod, actor)) return;
    const { spec } = user.workload;
    // A node that does not answer has no pod to lose, so it counts on neither side.
    const replicas =
      sim.replicas - (setup.kind === 'DaemonSet' ? total(server.list('Pod'), (p) => sim.deadNodes.has(p)) : 0);
    const unavailable =
      setup.kind === 'Deployment'
        ? limitsOf({ spec: { ...spec, replicas } }).unavailable
        : scaled((spec.updateStrategy.rollingUpdate ?? spec.updateStrategy).maxUnavailable ?? 1, sim.replicas);
    const available = total(server.list('Pod'), (other) => isAvailable(other, user.workload, clock.nowMs));
    if (available >= replicas - unavailable) return;
    const excuses = {
      reaction: reaction.isUpset,
      'late watch of pods': setup.kind !== 'Deployment' && reaction.wasLateAt('Pod', pod.status.readySinceMs),
    };
    if (!sim.excuse(excuses))
      sim.fail('Available', `${pod.metadata.name} went, leaving ${available} of ${replicas} available`);
  });

  function isSluicesDoing(pod, actor) {
    if (setup.kind !== 'Deployment') return actor === SLUICE;
    const set = server.get('ReplicaSet', controllerOf(pod)?.name);
    // Kubernetes' own rolling update makes its own promise.
    if (!set || actor === 'fault' || sim.sizedBy.get(set.metadata.uid) === 'deployment controller') return false;
    // A candidate that is withdrawn from beside a stable set of full size was never part of the count.
    const withdrawn = sim.workload.spec.paused || versionOf(pod) !== versionOf(sim.workload);
    return !(controllerOf(set)?.name.startsWith('web-canary') && withdrawn) || wasLastToAnswer(pod);
  }

  /** Beside a stable set that is down, they may be all that there is. */
  function wasLastToAnswer(pod) {
    const reaches = (router) =>
      router.backends.some(({ service, share }) => share > 0 && router.targetsOf(service).includes(pod.metadata.uid));
    return !server.list('Pod').some(isServing) && (sim.routers.length === 0 || sim.routers.some(reaches));
  }
}
