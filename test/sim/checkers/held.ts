// Held: a release gets further only by a decision. No step is passed without its approval or its pause, none while the
// Rollout is frozen or a check would fail, none outside a window, and none by a version that was aborted.
import { SLUICE } from '../cluster/admission.ts';
import { START_MS } from '../cluster/clock.ts';
import { versionOf } from '../cluster/objects.ts';
import { positionOf, stagesOf } from '../status.ts';
import { contentOf, podsAt, shareAt } from './consent.ts';

const DAY_MS = 86_400_000;
/** The status that shows a decision reaches the server a moment after it was made. */
const WRITE_MS = 250;

export function checkHeld(sim) {
  const { server, consent, clock, setup } = sim;
  let stepSinceMs = 0;
  let waived = new Set();
  /** The pods and traffic of the step when the release last took it up. */
  let lastStep;

  server.watch('Rollout', (after, before, actor) => {
    if (after && after === sim.rollout && actor === SLUICE && after.status !== before.status)
      judge(after, before.status);
    if (after?.status?.release?.turn !== before?.status?.release?.turn && after)
      lastStep = contentOf(stagesOf(after).steps[after.status.currentStepIndex - 1]);
    consent.follow(after, before, actor);
  });
  server.watch('Pod', (pod, before) => {
    const isBorn = pod && !before;
    if (isBorn && setup.limits === 'Recreate' && Object.keys(sim.pods()).some((other) => other !== versionOf(pod))) {
      sim.fail('Held', 'a Deployment whose own strategy is Recreate runs two versions');
    }
  });

  function judge(rollout, previous) {
    const { status } = rollout;
    const { steps } = stagesOf(rollout);
    const version = consent.versionIn(status);
    const has = (what) => consent.grants.has(`${version}: ${what}`);
    if (has('skip') || has('promote-full')) waived.add(version);
    const [ended] = status.history ?? [];
    const succeeds = ended?.outcome === 'Succeeded' && ended.endedAt !== previous?.history?.[0]?.endedAt;
    const unchecked = succeeds && setup.checked && consent.versionOfRelease(ended).endsWith('-bad');
    if (
      unchecked &&
      !waived.has(consent.versionOfRelease(ended)) &&
      !consent.onceStable.has(consent.versionOfRelease(ended)) &&
      !sim.user.left
    ) {
      sim.fail('Held', `${consent.versionOfRelease(ended)} succeeded, although its check fails`);
    }

    const rank = (position) => ({ starting: 0, promoted: steps.length + 1 })[position] ?? (Number(position) || 0);
    const wasSame = consent.versionIn(previous) === version;
    if (wasSame && positionOf(previous) === positionOf(status)) return;
    // Where the steps were cut short, the release goes on from the last that is left.
    const last = steps.length + Number(positionOf(previous) === 'promoted');
    const from = wasSame ? Math.min(rank(positionOf(previous)), last) : 0;
    const to = succeeds && consent.versionOfRelease(ended) === version ? steps.length + 1 : rank(positionOf(status));
    const lastedMs = clock.nowMs - stepSinceMs;
    if (to !== from) stepSinceMs = clock.nowMs;
    if (to <= from) return;
    if (consent.failed.has(version) && consent.retried !== version)
      sim.fail('Held', `${version} goes on after its abort`);
    if (consent.undone.includes(version)) return void consent.free.add(version);
    if (rollout.spec.strategy.paused) sim.fail('Held', `it gets to step ${to} while the Rollout is paused`);
    if (from === 0 && rollout.spec.releaseWindows && !has('skip') && !isWindowOpen()) {
      sim.fail('Held', 'it starts outside its window');
    }
    if (has('promote-full') || (consent.turnsOn === version && to > steps.length))
      return void consent.free.add(version);
    if (steps.length === 0) sim.fail('Held', 'it is promoted with no step at all');
    const pauseMsOf = (step, number) => {
      const nothingLeft = number === steps.length && step.replicas === '100%' && setup.style !== 'blueGreen';
      return (step.pause?.duration ?? (nothingLeft ? 0 : Infinity)) * 1000;
    };
    const isEdited = from > 0 && contentOf(steps[from - 1]) !== lastStep;
    for (let number = Math.max(from, 1); number < to; number++) {
      const step = steps[number - 1];
      const pauseMs = pauseMsOf(step, number);
      const { standing } = consent;
      const ahead = standing?.version === version && standing.step === number && standing.content === contentOf(step);
      const approved = consent.grants.delete(`${version}: ${number} ${contentOf(step)}`) || ahead;
      // After an edit a release may move to a later step that gives it nothing new, if that one waits for the approval instead.
      // If that is the last and has no pause, the status shows only the promotion.
      const landing = Math.min(to, steps.length);
      const target = steps[landing - 1];
      const isRefit = isEdited && number < landing && [step, target].every((each) => givesNothingNew(version, each));
      if (isRefit && (pauseMs < Infinity || (landing === to && pauseMsOf(target, to) === Infinity))) continue;
      if (!approved && (number === from ? lastedMs : 0) + WRITE_MS < pauseMs) {
        sim.fail('Held', `step ${number} ended with no approval`);
      }
    }
  }

  function givesNothingNew(version, step) {
    const { pods, share } = consent.allowed(version);
    // A percentage below 100 leaves stable a pod.
    const spared = Number(setup.style === 'partition' && typeof step.replicas === 'string' && step.replicas !== '100%');
    return Math.min(podsAt(setup, step, sim.replicas), sim.replicas - spared) <= pods && shareAt(setup, step) <= share;
  }

  function isWindowOpen() {
    const timeOfDayMs = (clock.nowMs - START_MS) % DAY_MS;
    // The start is shown with the next status, which progress alone may delay by a second.
    return timeOfDayMs >= 600_000 && timeOfDayMs < 1_200_000 + 1000 + WRITE_MS;
  }
}
