// Shared: a TrafficRouting is in force at every step of its members, outlasts none of their pods, and is gone after the last.
import { SLUICE } from '../cluster/admission.ts';
import { isAlive, isServing, versionOf } from '../cluster/objects.ts';
import { PEER } from '../lane.ts';
import { isAtForwardStep, positionOf, waitsForApproval } from '../status.ts';

const GRACE_MS = 5000;

export function checkShared(sim) {
  const { server, setup, clock, lane, consent, reaction } = sim;
  if (!setup.shared) return;
  const headerInForce = () =>
    server.get('Ingress', 'entry-canary')?.metadata.annotations['nginx.ingress.kubernetes.io/canary-by-header'];
  const candidates = () => server.list('Pod').filter((pod) => isServing(pod) && !consent.free.has(versionOf(pod)));
  /** The route leads to this Rollout's candidate: it has joined, and the route has not gone or become another's since. */
  let leadsHere = false;
  let goneAtMs = 0;

  server.watch('TrafficRouting', (after, before, actor) => {
    const [has, had] = [after, before].map((each) => each?.metadata.finalizers?.some((name) => /\/web/.test(name)));
    if (has && !had) leadsHere = true;
    if (!has && after?.metadata.finalizers?.includes(PEER)) leadsHere = false;
    // A write may be under way as the Rollout is removed. The check at rest finds one that is not undone.
    if (
      has &&
      !had &&
      actor === SLUICE &&
      sim.rollout &&
      typeof positionOf(sim.status) !== 'number' &&
      !reaction.isUpset
    ) {
      sim.fail('Shared', `it joins at: ${sim.status?.message}`);
    }
  });
  server.watch('Ingress', (after, before) => {
    if (!after && before.metadata.name === 'entry-canary') goneAtMs = clock.nowMs;
  });
  server.watch('Pod', (pod, before, actor) => {
    const isLast = pod && before && isServing(before) && !isAlive(pod) && candidates().length === 0;
    const isGoingBack = positionOf(sim.status) === 'back' && actor !== 'fault' && actor !== 'garbage collector';
    if (!isLast || !isGoingBack || consent.free.has(versionOf(pod)) || !leadsHere) return;
    const isRouted = headerInForce() !== undefined || clock.nowMs - goneAtMs < GRACE_MS;
    if (isRouted && !sim.excuse({ reaction: reaction.isUpset })) {
      sim.fail('Shared', `the last pod of ${versionOf(pod)} goes while the route leads to it`);
    }
  });
  sim.onRest(() => {
    const { metadata, status } = lane.object;
    // A step that starts no pod routes nothing, also beside a pod that Kubernetes has made unasked.
    const isNeeded = isAtForwardStep(sim.status) && setup.limits !== 'Recreate' && !setup.unbatchable;
    const hasPods = sim.status?.canaryStatus.canaryReadyReplicas > 0;
    if (waitsForApproval(sim.rollout) && isNeeded && hasPods && headerInForce() !== lane.header) {
      sim.fail('Shared', `a step waits for approval, and the route has ${headerInForce()}`);
    }
    if (isNeeded && hasPods) return;
    leadsHere = false;
    const isAtRest = status.phase === 'Healthy' && metadata.finalizers.join() === 'rollouts.kruise.io/trafficrouting';
    if (!isAtRest || server.get('Ingress', 'entry-canary')) {
      sim.fail('Shared', `no step needs the route, and it is ${status.phase}: ${status.message}`);
    }
  });
}
