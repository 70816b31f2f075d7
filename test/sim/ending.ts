// Once faults have stopped, the release must come to rest, and the user must be able to bring it to an end.
import { requireRestored } from './checkers/restored.ts';
import { isHeld } from './cluster/admission.ts';
import { DESIRED } from './cluster/deployments.ts';
import { isBroken, tagOf, versionOf } from './cluster/objects.ts';
import { isAborted, isSteppingBack, positionOf, stallOf } from './status.ts';

/** Lets every timer run out, and has the checkers judge what must hold at any rest. */
export async function settle(sim) {
  const { sluice } = sim;
  sluice.conflicts = 0;
  await sim.rest(Infinity);
  if (sim.excuse({ 'Kubernetes stops its own update': isWedged(sim) })) {
    await sim.user.scale(sim.replicas + 1);
    await sim.rest(Infinity);
  }
  // A pass that finds work to do now was owed to some event, and was never made.
  const { writes } = sluice;
  sluice.wake();
  await sim.rest(Infinity);
  sim.require(sluice.writes === writes, 'Rest', () => 'a pass with no cause made a write');
  sim.judgeRest();
}

/** Scaled at the wrong moment of its own update, Kubernetes takes every later sync for a scaling until the next one. */
function isWedged({ server, workload, replicas }) {
  const [sole, ...others] = server.list('ReplicaSet').filter((set) => set.spec.replicas > 0);
  if (!sole || others.length > 0 || workload.spec.paused || versionOf(sole) === versionOf(workload)) return false;
  const desired = Number(sole.metadata.annotations?.[DESIRED] ?? replicas);
  return sole.spec.replicas === replicas && desired !== replicas;
}

/** Brings a release to its end: by the stable template and no approval, or else by a good one and every approval. */
export async function conclude(sim, preferred) {
  const { user, consent, server } = sim;
  await settle(sim);
  if (server.list('Rollout').length > 1)
    server.remove(
      server.list('Rollout').find((one) => one !== sim.rollout),
      'user',
    );
  if (sim.replicas === 0) await user.scale(2);
  await settle(sim);
  // A stable that is not staged yet is where the release of staging itself begins.
  const isAnEnd = !sim.setup.staged || consent.stable !== tagOf(consent.stable);
  const isRevertible =
    isAnEnd && consent.free.size === 1 && !isBroken(consent.stable) && !sim.admission.rival && !user.left;
  if (preferred === 'revert' && isRevertible) {
    user.eager = false;
    await user.revert();
    await settle(sim);
    // The annotation has asked for approvals on the way back, and a release of a new id has nothing to revert.
    const hasStepsLeft = () => (sim.setup.batched && isSteppingBack(sim.status)) || sim.status?.release?.sameTemplate;
    if (hasStepsLeft() && !(await user.ask('abort'))) await user.approveAll();
  } else await finishForwards(sim);
  await settle(sim);
  // An abort that wrote the stable template back stays open, in case the other returns.
  if (sim.status?.message.includes('abort again to close') && (await user.ask('abort'))) await settle(sim);
  if (sim.status?.message.includes('is the only one; delete it')) {
    sim.faults.evict(0);
    await settle(sim);
  }
  requireRestored(sim);
}

async function finishForwards(sim) {
  const { user, server } = sim;
  user.promotesWhenStuck = true;
  await user.replaceRollout();
  if (user.setup.paused) await user.setPaused(false);
  await user.approveAll();
  await settle(sim);
  // With another webhook at work, only a write of the user's own shows what it makes of their manifest.
  const running = versionOf(sim.workload);
  const isKeptOut = isHeld(sim.workload) || sim.workload.metadata.annotations?.['sluice.dev/held-because'];
  const isLost = isAborted(sim.status) || (isKeptOut && !sim.rollout) || stallOf(sim.status) === 'NoEvidence';
  if (isBroken(running) || isLost || tagOf(running) !== sim.admission.storedVersion(user.setup.version))
    await user.newImage();
  // An aborted template whose Rollout was disabled is held by fields that are now the user's.
  if (user.left) await user.replace();
  await settle(sim);
  // Left to itself, a StatefulSet waits for ever on a broken pod.
  const brokenPods = () => server.list('Pod').filter((pod) => isBroken(versionOf(pod)));
  const isUnstaged = () => !isHeld(sim.workload) && positionOf(sim.status) === 'rest';
  while (sim.setup.kind === 'StatefulSet' && isUnstaged() && brokenPods().length > 0) {
    for (const pod of brokenPods()) server.remove(pod, 'fault');
    await settle(sim);
  }
  // Where a step cannot be taken, the message gives this way out.
  if (/promote-full/.test(sim.status?.message)) {
    await user.ask('retry');
    await sim.wait(1000);
    await user.ask('promote-full');
  }
}
