// The Rollout as the manual describes it. Users and checkers know it only through these.

const stagesIn = ({ strategy }) => strategy?.canary ?? strategy?.blueGreen;
export const stagesOf = ({ spec, status }) => ({
  steps: [],
  ...(status?.policy && stagesIn(JSON.parse(status.policy.terms))),
  ...stagesIn(spec),
});
export const isActive = (rollout) => Boolean(rollout) && !rollout.spec.disabled && !rollout.metadata.deletionTimestamp;
export const waitsForApproval = (rollout) => rollout?.status?.message?.includes('waiting for approval') ?? false;
export const isAborted = (status) => status?.phase === 'Aborted' || Boolean(status?.message?.startsWith('aborting '));
export const isSteppingBack = (status) => Boolean(status?.message?.startsWith('rolling back, step'));
/** At a step whose pods and requests are the candidate's. */
export const isAtForwardStep = (status) => typeof positionOf(status) === 'number' && !status.release.sameTemplate;
export const stallOf = (status) => status?.conditions?.find(({ type }) => type === 'Stalled')?.reason;
export const candidateOf = ({ images }) => images[0].slice('app:'.length);

/** Where a status says that its release is: `starting`, the number of a step, `promoted`, `back`, or at `rest`. */
export function positionOf(status) {
  const { phase, currentStepState: state = '', currentStepIndex: step, release } = status ?? {};
  if (state === 'Cancelling' || state === 'Aborted' || isSteppingBack(status)) return 'back';
  if (state === 'BeforeStepUpgrade') return 'starting';
  if (state.startsWith('Step')) return step;
  // A release that is left to Kubernetes has the same phase and state, and gives a reason.
  return phase === 'Progressing' && state === 'Completed' && !release.reason ? 'promoted' : 'rest';
}
