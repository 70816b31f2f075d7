// Bounded: a version never has more pods, or a larger share of ordinary requests, than its steps have allowed.
import { SLUICE } from '../cluster/admission.ts';
import { controllerOf, isAlive, isBroken, isServing, scaled, versionOf } from '../cluster/objects.ts';
import { isActive, isAtForwardStep, stagesOf, waitsForApproval } from '../status.ts';
import { podsAt, shareAt } from './consent.ts';

export function checkBounded(sim) {
  const { server, setup, consent, reaction, clock } = sim;
  /** By node: who took its last pod away, and when. */
  const vacated = new Map();

  /** When stable last got a ready pod, after a time in which only other versions had one. */
  let recoveredAtMs = -Infinity;

  server.watch('Pod', (pod, before, actor) => {
    const isFirstReady = pod && before && !isServing(before) && isServing(pod) && versionOf(pod) === consent.stable;
    const serving = isFirstReady ? sim.pods(isServing) : {};
    if (serving[consent.stable] === 1 && Object.keys(serving).length > 1) recoveredAtMs = clock.nowMs;
    if (pod && !before) judgeBirth(pod);
    else if (pod && isAlive(before) && !isAlive(pod)) vacated.set(pod.spec.nodeName, { actor, atMs: clock.nowMs });
  });
  sim.onRouter(judgeShares);
  sim.onRest(() => waitsForApproval(sim.rollout) && isAtForwardStep(sim.status) && judgeStep());

  function judgeBirth(pod) {
    const version = versionOf(pod);
    // After a scale-up, a StatefulSet's candidates can be below its new partition until Sluice has replaced them.
    const partition = (setup.kind === 'StatefulSet' && sim.workload.spec.updateStrategy.rollingUpdate.partition) || 0;
    const isMisplaced = ({ metadata }) => partition < sim.replicas && Number(metadata.name.slice(4)) < partition;
    if (server.isGarbage(pod)) return;
    const count = sim
      .podsOf(version)
      .filter((other) => other === pod || !(isMisplaced(other) || server.isGarbage(other))).length;
    const { pods: allowed } = consent.allowed(version);
    const { actor, atMs } = vacated.get(pod.spec.nodeName) ?? {};
    // A pod that Sluice did not ask for may come before any router has the pin.
    const isUnasked = setup.kind === 'DaemonSet' && actor !== SLUICE && allowed < Infinity;
    const comesBeforePin =
      isUnasked && sim.routers.some(({ services, backends }) => !services.get(backends[0].service)?.pinned);
    if (count <= allowed && !comesBeforePin) return;
    const resized = reaction.isUpset && reaction.sizes.length > 1;
    const byKubernetes = sim.sizedBy.get(controllerOf(pod).uid) !== SLUICE;
    const changedMeanwhile = consent.changedAtMs > atMs - 500 || reaction.wasBlindAt(consent.changedAtMs);
    const isSetAside = (other) => controllerOf(other)?.kind === 'Deployment';
    const mayMissNone =
      sim.replicas === 1 || scaled(sim.user.setup.limits.maxUnavailable, sim.replicas, Math.floor) === 0;
    const isSuccessor = count === allowed + 1 && sim.podsOf(version).some(isSetAside) && mayMissNone;
    const excused = sim.excuse({
      'successor first': isSuccessor,
      'new DaemonSet pod': setup.kind === 'DaemonSet' && (actor !== SLUICE || changedMeanwhile || sim.operator.busy),
      'scaled under an open partition': setup.kind !== 'Deployment' && resized && allowed > 0,
      'sole ReplicaSet scaled':
        setup.kind === 'Deployment' && byKubernetes && resized && reaction.sizes.some((size) => size <= allowed),
    });
    if (excused) consent.allow(version, count, 100);
    else sim.fail(allowed === 0 ? 'Held' : 'Bounded', `${version} has ${count} pods, and its step allows ${allowed}`);
  }

  function judgeShares(router) {
    // Sluice keeps a pin for a terminating pod only if it has seen that pod.
    const mayHaveMissedPods =
      reaction.isUpset || reaction.wasBlindAt(clock.nowMs - reaction.graceMs - reaction.preStopMs);
    const ofLivePods = sim.shares(router, isAlive);
    for (const [version, share] of sim.shares(router)) {
      const { share: allowed } = consent.allowed(version);
      if (share <= allowed + 0.01) continue;
      if (sim.excuse({ reaction: mayHaveMissedPods && (ofLivePods.get(version) ?? 0) <= allowed + 0.01 })) continue;
      // Without a Rollout nothing waits for a stable pod for ever.
      const mayNeverReturn = isStableLost() || !isActive(sim.rollout);
      // A router may be showing a moment as far back as the grace period.
      const stableServes = sim.podsOf(consent.stable).some(isServing) && clock.nowMs - recoveredAtMs > reaction.graceMs;
      const excused = sim.excuse({
        'stable is down': (!stableServes && (allowed > 0 || mayNeverReturn)) || isBroken(consent.stable),
        reaction: reaction.isUpset && allowed > 0,
      });
      if (excused) consent.allow(version, 0, 100);
      else sim.fail('Bounded', `${version} gets ${Math.round(share)}% of requests, and may get ${allowed}%`);
    }
  }

  /** A DaemonSet cannot make a stable pod again. */
  function isStableLost() {
    return setup.kind === 'DaemonSet' && sim.podsOf(consent.stable).length === 0;
  }

  /** A step that waits for approval has its pods, no more, and its share of requests. */
  function judgeStep() {
    const { replicas, status, workload, routers } = sim;
    const step = stagesOf(sim.rollout).steps[status.currentStepIndex - 1];
    const pods = sim.pods(isServing);
    const count = pods[versionOf(workload)] ?? 0;
    const most = podsAt(setup, step, replicas);
    const startsNoPod = setup.unbatchable || setup.limits === 'Recreate';
    const ownsUp = status.message.includes(`${count} pods have the new template, more than`);
    if (sim.excuse({ 'pods before a step with none': startsNoPod && count > 0 && ownsUp })) return;
    // Fewer: a percentage leaves one stable pod, and pods beside stable do not follow a scale-up.
    const least = setup.style === 'partition' ? Math.min(most, Math.max(replicas - 1, 1)) : Math.min(most, 1);
    // What a router makes of a weight beside matches is its own affair, and the status must say which.
    const weight = step.traffic === undefined || step.matches || most === 0 ? undefined : shareAt(setup, step);
    const wrongRouter = routers.find(
      (router) => weight !== undefined && Math.abs((sim.shares(router).get(versionOf(workload)) ?? 0) - weight) > 0.01,
    );
    const isPartOfAll = typeof step.replicas === 'string' && scaled(step.replicas, 100) < 100 && weight !== 100;
    const problem =
      (count < least && `the step waits with ${count} pods, and asks for ${most}`) ||
      (count > most && `the step waits with ${count} pods, and allows ${most}`) ||
      (wrongRouter &&
        `${wrongRouter.type} has ${JSON.stringify([...sim.shares(wrongRouter)])} at a step of ${step.traffic}`) ||
      (isPartOfAll && count > 0 && Object.keys(pods).length < 2 && `a step of ${step.replicas} has left stable no pod`);
    const excuses = {
      'stable is down': [...consent.free].some(isBroken) || isStableLost(),
      'new DaemonSet pod': setup.kind === 'DaemonSet' && count > most,
    };
    if (problem && !sim.excuse(excuses)) sim.fail('Bounded', problem);
  }
}
