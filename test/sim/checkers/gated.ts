// Gated: no pod starts against the check before the start, and no release succeeds against the one after the promotion.
import { SLUICE } from '../cluster/admission.ts';
import { positionOf } from '../status.ts';

export function checkGated(sim) {
  const { server, setup, consent } = sim;
  if (!setup.gated) return;
  /** By version, the verbs that have waived something. */
  const waivers = new Set();

  server.watch('Rollout', (after, before, actor) => {
    if (after !== sim.rollout || actor !== SLUICE || !after?.status?.release || !after.spec.checks) return;
    const { status } = after;
    const version = consent.versionOfRelease(status.release);
    for (const grant of consent.grants) waivers.add(grant);
    const hasBegun = typeof positionOf(status) === 'number' || positionOf(status) === 'promoted';
    const isExcused =
      waivers.has(`${version}: skip`) || consent.onceStable.has(version) || consent.undone.includes(version);
    if (hasBegun && version?.endsWith('-denied') && !isExcused)
      sim.fail('Held', `${version} starts although its ticket is refused`);
    const succeeds = status.release.outcome === 'Succeeded' && before.status?.release?.outcome !== 'Succeeded';
    // A release of a new id alone has promoted nothing that a check could take back.
    const { skipsSteps, sameTemplate } = status.release;
    const isUnwatched = waivers.has(`${version}: skip`) || skipsSteps || sameTemplate || sim.user.left;
    if (succeeds && version?.endsWith('-sour') && !isUnwatched)
      sim.fail('Held', `${version} succeeds although it fails once promoted`);
  });
}
