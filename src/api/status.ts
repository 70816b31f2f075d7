/** The status of a Rollout. `release` and `routing` are where a running release is; most of the rest is derived. */
import { z } from 'zod';
import { checkStatusSchema, trialSchema } from './checks.ts';
import { NOTICE_EVENTS, podMetadataSchema, routingSchema, stepSchema } from './spec.ts';
import { timelineSchema } from './timeline.ts';

const text = (description: string) => z.string().describe(description);
const count = (description: string) => z.int().describe(description);
const flag = (description: string) => z.boolean().optional().describe(description);

export const HISTORY_LENGTH = 10;
export const OUTCOMES = ['Succeeded', 'RolledBack', 'Aborted', 'Superseded', 'Abandoned'] as const;
export type Outcome = (typeof OUTCOMES)[number];

const decisionSchema = z.object({
  verb: text('What was asked for.'),
  step: count('At which step.'),
  by: text('Who asked, as the API server knows them.'),
  at: text('When.'),
});
/** What one person has asked of a release. */
export type Act = z.infer<typeof decisionSchema>;

const configChangeSchema = z.object({
  kind: text('ConfigMap or Secret.'),
  name: text('Its name.'),
  keys: z.array(z.string()).describe('The keys that were added, changed or removed, as far as they are known.'),
});
export type ConfigChange = z.infer<typeof configChangeSchema>;

const policyNameSchema = z.object({
  name: text('The name of the ReleasePolicy.'),
  generation: count('Its generation.'),
});

const policySchema = policyNameSchema.extend({
  enforced: flag('It is enforced in this namespace.'),
  restricted: flag('It has approvals.restricted.'),
  terms: text('What it said in that generation, as JSON.'),
});
export type StoredPolicy = z.infer<typeof policySchema>;

const groupStatusSchema = z.object({
  releasing: z.array(z.string()).optional().describe('The other members that are releasing with this one.'),
  abortedAt: text('When a release of this member was last aborted for a cause of its own.').optional(),
});
export type GroupStatus = z.infer<typeof groupStatusSchema>;

const pendingNoticeSchema = z.object({
  id: text('The same whenever it is sent.'),
  to: text('The notifier.'),
  event: z.enum(NOTICE_EVENTS).describe('What has happened.'),
  releaseId: text('To which release.'),
  message: text('In words.'),
  time: text('When.'),
});
export type PendingNotice = z.infer<typeof pendingNoticeSchema>;

const summarySchema = z.object({
  id: text('The workload’s rollout-id label, else the digest of the candidate’s pod template.'),
  revision: text('A digest of the candidate’s pod template.'),
  from: text('A digest of the stable pod template.').optional(),
  images: z.array(z.string()).describe('The candidate’s images.'),
  configChanges: z.array(configChangeSchema).optional().describe('The staged objects that differ from stable’s.'),
  authors: z.array(z.string()).optional().describe('Who has changed the pod template since it was stable.'),
  policy: policyNameSchema.optional().describe('The policy that it runs under.'),
  startedAt: text('When the change was first seen.'),
  endedAt: text('When the release ended.').optional(),
  outcome: z.enum(OUTCOMES).optional().describe('How it ended. Abandoned: it was left to Kubernetes.'),
  reason: text('Why it ended that way.').optional(),
  goesBack: flag('It returns to an earlier revision, and skips the steps.'),
  decisions: z.array(decisionSchema).optional().describe('Who asked for what.'),
});
export type Summary = z.infer<typeof summarySchema>;

const releaseSchema = summarySchema.extend({
  stage: z
    .enum([
      'Starting',
      'Stepping',
      'Promoting',
      'Rolling',
      'SteppingBack',
      'Reverting',
      'Aborting',
      'Aborted',
      'Leaving',
      'Ended',
    ])
    .describe('What the release is doing.'),
  style: z.enum(['Partition', 'Canary', 'BlueGreen']).describe('The style that it started with.'),
  podMetadata: podMetadataSchema.optional().describe('The patchPodTemplateMetadata that it started with.'),
  sharedRoute: text('The TrafficRouting that it started with.').optional(),
  twin: text('Which of two StatefulSets it releases.').optional(),
  keepsPods: flag('It goes back to the idle StatefulSet as that runs now, whatever its template.'),
  workloadUID: text('The workload that it belongs to.'),
  stableRevision: text('The revision label of the stable pods.'),
  replicasAtStart: count('The size of the workload when it started.'),
  podsAlreadyOut: count('How many pods had the candidate’s template when the Rollout arrived.').optional(),
  turn: count('Rises whenever a step begins, so that an approval cannot outlive the step that it was for.'),
  attemptTurn: count('The turn at which this attempt began.'),
  checksTurn: count('The turn at which the checks of the whole release last started afresh.'),
  step: count('The current step, from 1.'),
  stepDigest: text('Identifies the pods and traffic that the step asked for.').optional(),
  podsAllowed: count('How many pods the last step that could be taken allowed the candidate.').optional(),
  measurableAt: text('Since when the candidate has had ready pods.').optional(),
  pausedAt: text('When the step had its pods and traffic.').optional(),
  approvedAt: text('When the step was approved.').optional(),
  approvedBy: text('Who approved through the status subresource. Set by the webhook.').optional(),
  waived: flag('The skip verb has waived what blocks this turn.'),
  waivedFreezes: z.array(z.string()).optional().describe('The freezes that the verb skip has waived for it.'),
  waivedStart: flag('The skip verb has waived the checks before its start.'),
  clearedAt: text('Since when only its checks before the start have held it.').optional(),
  promotedAt: text('Since when every pod has been updated, for the checks after the promotion.').optional(),
  skipsSteps: flag('It goes straight to promotion.'),
  checksLate: flag('It has checks to pass while Kubernetes replaces the pods, or afterwards.'),
  onlyWatched: flag('Of those, only the checks after the promotion are left.'),
  switchedAt: text('When blue-green sent all traffic to the candidate.').optional(),
  committed: flag('Sluice has decided to end the hold.'),
  podsToRevert: count('How many pods a rollback in batches began with.').optional(),
  revertedAt: text('When it began.').optional(),
  sameTemplate: flag('Only the rollout-id annotation has changed, so its steps replace no pod.'),
  wroteBack: flag('Sluice has had to write the stable template back.'),
  trouble: z
    .object({
      since: text('When progress was last made.'),
      best: count('The furthest that the pods have come.'),
      clearedAt: text('When the wait last ended.').optional(),
      relapses: count('How often it has come back soon after.').optional(),
    })
    .optional()
    .describe('The clock of the progress deadline.'),
});
/** Flat, since a CRD cannot hold a union. The planner reads it into one, in release/state. */
export type StoredRelease = z.infer<typeof releaseSchema>;
export type Stage = StoredRelease['stage'];
export type Style = StoredRelease['style'];

const routeSchema = stepSchema.pick({ matches: true, requestHeaderModifier: true, mirror: true }).extend({
  weight: z.number().optional().describe('The percentage of requests for the candidate.'),
  matchedWeight: z.number().optional().describe('The percentage of matching requests for the candidate.'),
});
export type Route = z.infer<typeof routeSchema>;

const wiringSchema = z.object({
  pin: text('The revision that the stable Service is pinned to.').optional(),
  canary: text('The revision that the canary Service selects.').optional(),
  route: routeSchema.optional().describe('What the routers send to the canary Service.'),
  pongIsLive: flag('Which ping-pong Service is the stable one.'),
  losingStable: flag('The last stable pods may be on their way out, so nothing is pinned to them.'),
});
export type Wiring = z.infer<typeof wiringSchema>;

export const routingStateSchema = wiringSchema.extend({
  targets: z.array(routingSchema).describe('The trafficRoutings that the release started with.'),
  sharedService: flag('The disableGenerateCanaryService that it started with.'),
  steeredAs: text('The Rollout that began to steer the routes, if it was another.').optional(),
  revisionLabel: text('The pod label that tells revisions apart.'),
  changing: flag('The last change has not yet been seen in force.'),
  settlesAt: text('When the routers will have applied the last change.').optional(),
  draw: z
    .object({
      id: text('Ends the name of their cookie, so that a new one frees them all.'),
      isRepeated: flag('The share was lowered, so that it is not the first draw of this route.'),
    })
    .optional()
    .describe('The lottery by which sticky visitors have their version.'),
  warm: flag('The routers have had time to learn the canary Service.'),
});
export type RoutingState = z.infer<typeof routingStateSchema>;

const stepStatusSchema = z.object({
  currentStepIndex: count('The current step, from 1.').optional(),
  nextStepIndex: count('The next step, or -1. Write another to jump to it.').optional(),
  currentStepState: text('Where the step stands. Write StepReady over StepPaused to approve.').optional(),
  finalisingStep: text('The clean-up in hand, or END.').optional(),
  stableRevision: text('The revision label of the stable pods.').optional(),
  podTemplateHash: text('The revision label of the candidate’s pods.').optional(),
  observedWorkloadGeneration: count('The generation of the workload that this status describes.').optional(),
  observedRolloutID: text('The id of the release.').optional(),
  rolloutHash: text('A digest of the steps.').optional(),
  message: text('Unused.').optional(),
  lastUpdateTime: text('When the step last changed its state.').optional(),
});

const conditionSchema = z.object({
  type: text('Ready, Reconciling, Stalled, Progressing, Succeeded or Terminating.'),
  status: text('True or False.'),
  reason: text('Why, in one word.'),
  message: text('Why, for people.'),
  lastUpdateTime: text('When the reason last changed.').optional(),
  lastTransitionTime: text('When the status last changed.').optional(),
});
export type Condition = z.infer<typeof conditionSchema>;

export const WAITS = [
  'Approval',
  'Pause',
  'Resume',
  'Window',
  'Config',
  'Freeze',
  'Group',
  'Check',
  'Decision',
  'Pods',
  'Router',
  'Grace',
  'ScaleDownDelay',
  'Replicas',
  'Workload',
  'Rollout',
  'Obstacle',
] as const;

const waitingSchema = z.object({
  for: z.enum(WAITS).describe('What it is. A later release may add values.'),
  until: text('When it ends by itself, where that time is fixed, as for a Pause.').optional(),
  command: text('The command that ends it, for an Approval.').optional(),
  skippable: flag('The verb skip gets past it.'),
});
export type Waiting = z.infer<typeof waitingSchema>;

const configStatusSchema = z.object({
  template: text('A digest of the pod template, apart from its configuration.'),
  contents: text('A digest of the names that the copies of the present contents have.'),
  observedVersion: text('The highest resourceVersion among the staged objects.'),
  settlesAt: text('Until when the last change waits for its companions.').optional(),
  keptOut: z.array(z.string()).optional().describe('The objects whose present contents were aborted or undone.'),
  deferred: z.array(z.string()).optional().describe('The objects whose edit waits behind an aborted template.'),
  retried: flag('The verb retry has let those in again.'),
});
export type ConfigStatus = z.infer<typeof configStatusSchema>;

export const turnsSchema = z.object({
  live: text('The StatefulSet that takes the requests.'),
  idle: text('The other.'),
  since: text('When they last changed places.'),
  label: text('The pod label that tells them apart.'),
  values: z.record(z.string(), z.string()).describe('Its value in each of them.'),
  settled: z
    .record(z.string(), z.string())
    .describe('For each, a digest of the template that it had on becoming idle.'),
  beforeUndone: text('After an undo, a digest of the template that the idle one had before the undone one.').optional(),
});
/** Which of two StatefulSets has its turn. */
export type Turns = z.infer<typeof turnsSchema>;

const LATEST_REVISION = 'The update revision of a StatefulSet or CloneSet. Otherwise a digest of the pod template.';

export const statusSchema = z.object({
  observedGeneration: count('The generation of the Rollout that this status describes.').optional(),
  phase: text('Initial, Healthy, Progressing, Aborted, Disabling, Disabled or Terminating.').optional(),
  message: text('What the release waits for, in words.').optional(),
  waiting: waitingSchema.optional().describe('What the release waits for, for programs.'),
  currentStepIndex: count('A copy of canaryStatus.currentStepIndex.').optional(),
  currentStepState: text('A copy of canaryStatus.currentStepState.').optional(),
  conditions: z.array(conditionSchema).optional().describe('For kstatus, and for tools made for Kruise.'),
  canaryStatus: stepStatusSchema
    .extend({
      canaryRevision: text(LATEST_REVISION).optional(),
      canaryReplicas: count('The candidate’s pods.').optional(),
      canaryReadyReplicas: count('The candidate’s ready pods.').optional(),
    })
    .optional()
    .describe('The step, in every style.'),
  blueGreenStatus: stepStatusSchema
    .extend({
      updatedRevision: text(LATEST_REVISION).optional(),
      updatedReplicas: count('The candidate’s pods.').optional(),
      updatedReadyReplicas: count('The candidate’s ready pods.').optional(),
    })
    .optional()
    .describe('The step, in blue-green style.'),
  traffic: text('The share of ordinary requests that the candidate gets now, while a route leads to it.').optional(),
  release: releaseSchema.optional().describe('The running release, or the last one.'),
  routing: routingStateSchema.optional().describe('What Sluice has done to Services and routers.'),
  twins: turnsSchema
    .extend({ holdsChange: flag('The live one has a template that its pods do not have.') })
    .optional()
    .describe('Which of two StatefulSets is live, as their Service records it.'),
  config: configStatusSchema.optional().describe('The state of staged configuration.'),
  policy: policySchema.optional().describe('The policy in force. A running release keeps the one that it began with.'),
  group: groupStatusSchema.optional().describe('What the other members of its group need to know.'),
  notices: z.array(pendingNoticeSchema).optional().describe('The notices that have yet to be delivered.'),
  trial: trialSchema.optional().describe('What sluice check has found.'),
  checks: z.array(checkStatusSchema).optional().describe('The state and last value of each check.'),
  history: z.array(summarySchema).optional().describe(`The last ${HISTORY_LENGTH} releases, newest first.`),
  timelines: z.array(timelineSchema).optional().describe('For the dashboard: the course of the latest releases.'),
  handledRequest: count('The number of the last entry of sluice.dev/requests that was acted on.').optional(),
});
export type Status = z.infer<typeof statusSchema>;
