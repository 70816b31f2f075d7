// Explained: the status says what is in force, and what the release waits for.
import { SLUICE } from '../cluster/admission.ts';
import { isBroken, isServing, tagOf, versionOf } from '../cluster/objects.ts';
import { isAtForwardStep, stagesOf, waitsForApproval } from '../status.ts';
import { podsAt, shareAt } from './consent.ts';

export function checkExplained(sim) {
  const { server, setup, consent } = sim;

  server.watch('Rollout', (after, before, actor) => {
    const isSilent = after && actor === SLUICE && after.status !== before.status && !after.status.message;
    if (isSilent) sim.fail('Explained', 'the status has no message');
    const { phase, waiting, message } = (actor === SLUICE && after?.status) || {};
    if (phase === 'Progressing' && !waiting) sim.fail('Explained', `status.waiting is missing beside: ${message}`);
    if (message && waitsForApproval(after) !== (waiting?.for === 'Approval')) {
      sim.fail('Explained', `status.waiting is ${waiting?.for} beside: ${message}`);
    }
  });

  sim.onRest(() => {
    const { status, workload } = sim;
    if (!status) return;
    const version = versionOf(workload);
    const serving = sim.pods(isServing);
    const { canaryReadyReplicas: reported } = status.canaryStatus;
    if (isAtForwardStep(status) && reported !== (serving[version] ?? 0)) {
      sim.fail('Explained', `the status has ${reported} ready pods, and there are ${serving[version]}`);
    }
    if (status.phase === 'Healthy' && consent.failed.has(version) && !status.message.includes('aborted')) {
      sim.fail('Explained', `it is Healthy on the aborted ${version}`);
    }
    const asks = waitsForApproval(sim.rollout);
    if (asks && isAtForwardStep(status)) judgeShare(status, version);
    if (!asks && status.phase === 'Progressing' && !hasCause(status.message)) {
      sim.fail('Explained', `it waits for ever: ${status.message}`);
    }
  });

  function judgeShare({ traffic, message, currentStepIndex }, version) {
    const step = stagesOf(sim.rollout).steps[currentStepIndex - 1];
    for (const router of sim.routers) {
      // Of the requests that are answered: with a broken stable revision the others reach no pod at all.
      const share = sim.shares(router).get(version) ?? 0;
      if (traffic !== undefined && Math.abs(Number.parseFloat(traffic) - share) > 1) {
        sim.fail('Explained', `the status says ${traffic}, and ${router.type} gives the candidate ${share}%`);
      }
      const isRouted = step.traffic !== undefined && podsAt(setup, step, sim.replicas) > 0;
      if (isRouted && Math.abs(shareAt(setup, step) - share) > 1 && !message.includes('of requests, not')) {
        sim.fail('Explained', `the candidate has ${share}% at a step of ${step.traffic}, and no reason is given`);
      }
    }
  }

  /** A wait that never ends must be due to a broken pod, to no pods, or to the user, and must say so. */
  function hasCause(message) {
    const { spec } = sim.rollout;
    const { steps } = stagesOf(sim.rollout);
    const causes = [
      [Object.keys(sim.pods()).some(isBroken), /pod \S+: \w+BackOff/],
      [sim.replicas === 0, /scaled to 0/],
      [sim.user.left, /resume it/],
      [spec.strategy.paused, /paused by spec/],
      [steps.length === 0 || steps.some(({ replicas }) => replicas === '1'), /spec\.strategy\.\w+\.steps/],
      [setup.kind !== 'Deployment' || sim.user.setup.limits.maxSurge === 0, /no extra pod/],
      [sim.admission.rival?.position === 'last', /another admission webhook/],
      [setup.selectsVersion && tagOf(versionOf(sim.workload)) !== sim.user.setup.version, /does not select the pods/],
      [setup.gated, /check soak cannot measure/],
      [setup.group, /waiting for Rollout peer of group/],
      [setup.checked, /check smoke cannot measure/],
    ];
    return causes.some(([holds, words]) => holds && words.test(message));
  }
}
