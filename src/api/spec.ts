/** The spec of a v1beta1 Rollout. Rules that a CRD cannot state, or states badly, are in validation.ts. */
import { z } from 'zod';
import { checkSchema } from './checks.ts';
import { windowSchema } from './windows.ts';

export const intOrPercent = z.union([z.int(), z.string().max(16)]).meta({ 'x-kubernetes-int-or-string': true });
export type IntOrPercent = z.infer<typeof intOrPercent>;

const name = z.string().max(253);
const seconds = z.int().min(0).max(2_147_483_647);
const stringMap = z.record(z.string(), z.string());

export const referenceSchema = z.object({
  apiVersion: name.describe('Its API version, such as apps/v1.'),
  kind: name.describe('Its kind.'),
  name: name.describe('Its name, in the namespace of the Rollout.'),
});
export type Reference = z.infer<typeof referenceSchema>;

const comparison = z.enum(['Exact', 'RegularExpression']).default('Exact').describe('How the value is compared.');
const headerName = z.string().max(256);

const headerMatch = z.object({
  name: headerName.optional().describe('The name of the header.'),
  key: headerName.optional().describe('Another spelling of name.'),
  type: comparison,
  value: z.string().min(1).max(4096).describe('The value, or a regular expression.'),
});

export const matchSchema = z.object({
  headers: z.array(headerMatch).max(16).optional().describe('Headers that the request must have.'),
  cookies: z
    .array(z.object({ name: headerName.describe('Its name.'), value: z.string().max(1024).describe('Its value.') }))
    .max(16)
    .optional()
    .describe('Cookies that the request must have.'),
  queryParams: z
    .array(
      z.object({
        name: headerName.describe('The name of the parameter.'),
        type: comparison,
        value: z.string().min(1).max(1024).describe('The value, or a regular expression.'),
      }),
    )
    .max(16)
    .optional()
    .describe('Query parameters that the request must have.'),
  path: z
    .object({
      type: z.enum(['PathPrefix', 'Exact', 'RegularExpression']).default('PathPrefix').describe('How it is compared.'),
      value: z.string().max(1024).default('/').describe('The path.'),
    })
    .optional()
    .describe('The path that the request must have.'),
});
export type Match = z.infer<typeof matchSchema>;

const headerValues = z
  .array(z.object({ name: headerName.describe('Its name.'), value: z.string().max(4096).describe('Its value.') }))
  .max(16)
  .optional();

export const stepSchema = z.object({
  replicas: intOrPercent.optional().describe('How many pods the candidate has: a number, or a percentage.'),
  traffic: z
    .string()
    .max(16)
    .optional()
    .describe('The share of requests that the candidate gets, such as 20% or 0.1%.'),
  matches: z.array(matchSchema).max(16).optional().describe('Requests that meet any of these go to the candidate.'),
  matchedTraffic: z.string().max(16).optional().describe('The share of matching requests to send. Default: 100%.'),
  requestHeaderModifier: z
    .object({
      set: headerValues.describe('Headers to overwrite.'),
      add: headerValues.describe('Headers to add.'),
      remove: z.array(headerName).max(16).optional().describe('Headers to remove.'),
    })
    .optional()
    .describe('Changes to the requests that are routed to the candidate.'),
  mirror: z
    .object({
      percent: z.int().min(1).max(100).optional().describe('The share of requests to copy. Default: 100.'),
      methods: z.array(z.string().max(16)).min(1).max(9).describe('The methods to copy, or "*" for all.'),
    })
    .optional()
    .describe('Sends the candidate copies of requests, and throws its answers away.'),
  checks: z.array(z.string().max(63)).max(16).optional().describe('Checks that run at this step only.'),
  pause: z
    .object({ duration: seconds.optional().describe('Seconds to wait. Without it, the step waits for approval.') })
    .optional()
    .describe('What ends the step. Default: approval.'),
});
export type Step = z.infer<typeof stepSchema>;

export const routingSchema = z.object({
  service: name.describe('The Service in front of the workload.'),
  canaryService: name.optional().describe('A Service of your own for the candidate. Default: a generated one.'),
  pingPong: z
    .object({ pingService: name.describe('One Service.'), pongService: name.describe('The other.') })
    .optional()
    .describe('Two Services that take turns as stable. Blue-green only.'),
  gracePeriodSeconds: seconds.optional().describe('How long the router needs to apply a change. Default: 5; ALB 30.'),
  sticky: z
    .object({
      cookie: z.string().max(64).describe('How the name of the cookie begins.'),
      maxAgeSeconds: z.int().min(1).max(604_800).optional().describe('How long the cookie lasts. Default: 3600.'),
    })
    .optional()
    .describe('Keeps each visitor on one version while a step splits requests.'),
  ingress: z
    .object({
      name: name.describe('The name of the Ingress.'),
      classType: name.optional().describe('A Lua provider, or aws-alb. Default: nginx.'),
      withoutPolicies: z
        .boolean()
        .optional()
        .describe('For higress and mse: no plugin attaches to this Ingress by its name, so a step may match.'),
      servicePort: intOrPercent.optional().describe('For aws-alb: the port, if the Service has several.'),
    })
    .optional()
    .describe('An Ingress that routes to the Service.'),
  gateway: z
    .object({
      httpRouteName: name.optional().describe('The name of an HTTPRoute.'),
      grpcRouteName: name.optional().describe('The name of a GRPCRoute.'),
      rulesWithoutPolicies: z
        .array(name)
        .max(32)
        .optional()
        .describe('Named rules that no policy attaches to, so that a step may copy them.'),
    })
    .optional()
    .describe('Gateway API routes that lead to the Service.'),
  customNetworkRefs: z.array(referenceSchema).max(16).optional().describe('Objects for Lua providers to rewrite.'),
});
export type Routing = z.infer<typeof routingSchema>;

export const podMetadataSchema = z.object({
  labels: stringMap.optional().describe('Labels to set.'),
  annotations: stringMap.optional().describe('Annotations to set.'),
});
export type PodMetadata = z.infer<typeof podMetadataSchema>;

const stagesSchema = z.object({
  steps: z.array(stepSchema).max(50).optional().describe('The steps of a release, in order.'),
  trafficRoutings: z.array(routingSchema).max(8).optional().describe('The Services and routers that move together.'),
  failureThreshold: intOrPercent.optional().describe('How many of a step’s pods may be unready. Default: 0.'),
  trafficRoutingRef: name.optional().describe('A TrafficRouting, whose route is in force during the steps.'),
  disableGenerateCanaryService: z.boolean().optional().describe('Leaves Services alone, for meshes with subsets.'),
});

export const canarySchema = stagesSchema.extend({
  enableExtraWorkloadForCanary: z
    .boolean()
    .optional()
    .describe('Runs the candidate beside a full stable set (canary style) instead of in its place (partition style).'),
  patchPodTemplateMetadata: podMetadataSchema.optional().describe('Marks for the candidate’s pods in canary style.'),
});

export const blueGreenSchema = stagesSchema.extend({
  twin: name.optional().describe('A second StatefulSet of your own. It and the workload take turns as the live one.'),
  scaleDownDelaySeconds: seconds.optional().describe('How long stable is kept after the switch. Default: 30.'),
});
export type Strategy = z.infer<typeof canarySchema> & z.infer<typeof blueGreenSchema>;

export const NOTICE_EVENTS = ['Started', 'Waiting', 'Stalled', 'Aborted', 'Completed'] as const;
export type NoticeEvent = (typeof NOTICE_EVENTS)[number];

export const specSchema = z.object({
  workloadRef: referenceSchema.describe('The workload whose changes are released in steps.'),
  policyName: name.optional().describe('A ReleasePolicy, which gives every field that is not set here.'),
  group: z
    .string()
    .max(63)
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/)
    .optional()
    .describe('Rollouts of a namespace with the same group pass each step together, and abort as one.'),
  approvals: z
    .object({
      restricted: z
        .boolean()
        .optional()
        .describe('Whatever moves a release on needs the RBAC verb approve on the Rollout.'),
      notAuthor: z.boolean().optional().describe('Whoever made a change may not move its release on.'),
    })
    .optional()
    .describe('Who may move a release on.'),
  disabled: z.boolean().optional().describe('Gives the workload back to Kubernetes.'),
  strategy: z
    .object({
      paused: z.boolean().optional().describe('Freezes the release. A rollback or an abort still works.'),
      canary: canarySchema.optional().describe('Moves pods and traffic over gradually.'),
      blueGreen: blueGreenSchema.optional().describe('Starts a full second set, then switches all traffic to it.'),
    })
    .default({})
    .describe('How a change is released: exactly one of canary and blueGreen, unless a policy gives it.'),
  progressDeadlineSeconds: seconds
    .min(1)
    .optional()
    .describe('The longest time without progress. Default: the workload’s own, else 600.'),
  onFailure: z
    .enum(['Abort', 'Pause'])
    .optional()
    .describe('What a failure leads to. Default: Abort if checks or a deadline are set, else Pause.'),
  rollbackWindow: z
    .object({ revisions: z.int().min(0).max(10).describe('How many of the last stable revisions.') })
    .optional()
    .describe('Going back to a recent stable revision skips the steps.'),
  releaseWindows: z.array(windowSchema).max(16).optional().describe('A release starts only inside one of these.'),
  notifications: z
    .array(
      z.object({
        name: name.describe('One of the notifiers in the chart values.'),
        events: z.array(z.enum(NOTICE_EVENTS)).max(5).optional().describe('What to send. Default: everything.'),
      }),
    )
    .max(8)
    .optional()
    .describe('Who is told about releases.'),
  stageConfig: z
    .object({
      secrets: z.boolean().optional().describe('Stages Secrets too. Needs the chart value stageSecrets.'),
      except: z
        .array(name)
        .max(64)
        .optional()
        .describe('Objects that pods reload by themselves, and go on reading live.'),
      include: z.array(name).max(64).optional().describe('TLS Secrets to stage as well, although they rotate.'),
    })
    .optional()
    .describe('Releases a change to a ConfigMap that the pod template names, like a change to the template.'),
  checks: z.array(checkSchema).max(16).optional().describe('What must hold for a release to go on.'),
});
export type Spec = z.infer<typeof specSchema>;
export type StageConfig = NonNullable<Spec['stageConfig']>;
