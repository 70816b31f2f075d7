// Batched: under rollback-in-batch a revert takes no more pods back than its step allows, and passes no step unapproved.
// Nor does Sluice delete a ready pod on the way back, if it may only be updated in place.
import { SLUICE } from '../cluster/admission.ts';
import { isAlive, isServing, scaled, versionOf } from '../cluster/objects.ts';
import { isSteppingBack, stagesOf, waitsForApproval } from '../status.ts';

export function checkBatched(sim) {
  const { server, setup, reaction } = sim;
  const toRevert = () =>
    server.list('Pod').filter((pod) => isServing(pod) && versionOf(pod) !== versionOf(sim.workload));
  const remainingAt = ({ currentStepIndex, release: { podsToRevert } }) => {
    const step = stagesOf(sim.rollout).steps[currentStepIndex - 1];
    return step ? Math.max(podsToRevert - scaled(step.replicas, podsToRevert), 0) : 0;
  };
  // Another webhook may keep the stable template from being written back.
  const goesBack = () => /^(aborting|rolling back)/.test(sim.status?.message) && !sim.admission.rival && !setup.staged;
  /** No pod has come or gone, and no step has changed, but by the rollback itself. */
  let isUndisturbed = false;
  let isApproved = false;

  server.watch('Rollout', (after, before, actor) => {
    if (!after || after !== sim.rollout) return;
    if (after.metadata.generation !== before?.metadata.generation) isUndisturbed = false;
    if (actor === 'user' && /"verb":"approve"[^{]*$/.test(after.metadata.annotations?.['sluice.dev/requests'] ?? ''))
      isApproved = true;
    if (!isSteppingBack(after.status)) return;
    if (!setup.batched) sim.fail('Reversible', 'a revert takes steps that nobody has asked for');
    const [from, to] = [before.status, after.status].map((status) => isSteppingBack(status) && status.currentStepIndex);
    if (!from) isUndisturbed = !reaction.isUpset && server.list('Pod').every(isServing) && !setup.governed;
    const step = from && stagesOf(after).steps[from - 1];
    if (to > from && step && step.pause === undefined && !isApproved) {
      sim.fail('Held', `step ${from} of the rollback ended with no approval`);
    }
    if (to !== from) isApproved = 'sluice.dev/approve' in after.metadata.annotations;
  });
  server.watch(
    setup.kind,
    (_after, _before, actor) => actor !== SLUICE && !actor.endsWith('controller') && (isUndisturbed = false),
  );
  server.watch('Pod', (pod, before, actor) => {
    if (actor === 'fault') isUndisturbed = false;
    if (!pod || !before || !isServing(before) || isAlive(pod)) return;
    if (setup.inPlaceOnly && actor === SLUICE && goesBack())
      sim.fail('Restored', `Sluice deletes ${pod.metadata.name} under InPlaceOnly`);
    if (isUndisturbed && isSteppingBack(sim.status) && toRevert().length < remainingAt(sim.status)) {
      sim.fail('Bounded', `${toRevert().length} pods are left to revert at: ${sim.status.message}`);
    }
  });
  sim.onRest(() => {
    const { status, rollout } = sim;
    if (isSteppingBack(status) && waitsForApproval(rollout) && toRevert().length > remainingAt(status)) {
      sim.fail('Bounded', `a step of the rollback waits with ${toRevert().length} pods to revert`);
    }
  });
}
