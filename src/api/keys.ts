/** Every label, annotation, finalizer and fixed name that Sluice reads or writes. All of them are public. */

export const GROUP = 'rollouts.kruise.io';
export const ROLLOUT = { apiVersion: `${GROUP}/v1beta1`, kind: 'Rollout' } as const;
export const V1ALPHA1 = `${GROUP}/v1alpha1`;
export const CRD_NAME = `rollouts.${GROUP}`;
/** A route that several Rollouts share. */
export const SHARED_ROUTE = { apiVersion: V1ALPHA1, kind: 'TrafficRouting' } as const;

// On such a route.
export const SHARED_ROUTE_FINALIZER = `${GROUP}/trafficrouting`;
/** Followed by the name of a Rollout that is using it, this is a finalizer too. */
export const MEMBER_PREFIX = `progressing.${GROUP}/`;

// On a Rollout.
export const FINALIZER = `${GROUP}/rollout`;
export const ROLLING_STYLE = `${GROUP}/rolling-style`;
export const TRAFFIC_ROUTING = `${GROUP}/trafficrouting`;
export const ROLLBACK_IN_BATCH = `${GROUP}/rollback-in-batch`;
export const REQUESTS = 'sluice.dev/requests';
export const REVISIONS = 'sluice.dev/revisions';
export const SPEC_V1ALPHA1 = 'sluice.dev/v1alpha1-spec';
export const SPEC_V1BETA1 = 'sluice.dev/v1beta1-spec';

// On a workload.
export const WORKLOAD_TYPE = `${GROUP}/workload-type`;
export const HOLD = 'sluice.dev/hold';
export const RECORD = 'sluice.dev/release';
export const HELD_BECAUSE = 'sluice.dev/held-because';
/** Why the release of the current template was aborted, for tools that judge a workload's health by the workload alone. */
export const ABORTED = 'sluice.dev/aborted';
/** Which contents of staged configuration have had their release. */
export const STAGED = 'sluice.dev/staged';
/** The object on which someone needs a right in order to set BYPASS: `rollouts/NAME` or `releasepolicies/NAME`. */
export const GUARD = 'sluice.dev/guard';
/** A label, with the name of the policy that the workload follows. */
export const POLICY = 'sluice.dev/policy';
export const BYPASS = 'sluice.dev/bypass';
export const IN_PROGRESSING = `${GROUP}/in-progressing`;
export const DEPLOYMENT_STRATEGY = `${GROUP}/deployment-strategy`;
export const ROLLOUT_ID = `${GROUP}/rollout-id`;

/** In a pod template, and so on its pods: the copy that stands for each ConfigMap and Secret. */
export const CONFIG = 'sluice.dev/config';

// On such a copy.
/** A label, with a digest of the workload's kind and name. Unlike its UID, that outlasts a restore. */
export const COPY_FOR = 'sluice.dev/copy-for';
/** The name of the original. */
export const COPY_OF = 'sluice.dev/copy-of';
/** It is kept only for pods that still use it, and no new pod gets it. */
export const RETIRED = 'sluice.dev/retired';

// On pods, beside ROLLOUT_ID.
/** The copies that the pod was given as it was made. */
export const CONFIG_APPLIED = 'sluice.dev/config-applied';
export const BATCH_ID = `${GROUP}/rollout-batch-id`;
export const SPECIFIED_DELETE = 'apps.kruise.io/specified-delete';

/** On what Sluice generates: the workload's UID. Unlike an owner reference, it outlasts an orphaning delete. */
export const OWNER = 'sluice.dev/owner';
export const CANARY_DEPLOYMENT = `${GROUP}/canary-deployment`;
/** On a check's Job: the name of the check. */
export const CHECK = 'sluice.dev/check';
/** On a canary Ingress: the annotations that Sluice wrote, as opposed to other controllers. */
export const OWN_ANNOTATIONS = 'sluice.dev/annotations';
/** Beside it: a digest of what was copied from your Ingress. */
export const COPIED = 'sluice.dev/copied';

/** On a Service: the Rollout that has pinned it. By this the chart's webhook tells it from a Service that you pin yourself. */
export const PINNED_BY = 'sluice.dev/pinned-by';
/** On a Service: which of two StatefulSets is live, and which one it selects. It outlasts the Rollout. */
export const TWINS = 'sluice.dev/twins';
/** On a Service: your values for the keys of its selector that Sluice has had to change. */
export const OWN_SELECTOR = 'sluice.dev/selector';

// On a route that is edited in place. The prefix is followed by a digest of the Rollout's name.
export const STEERED_PREFIX = 'sluice.dev/steered-';
export const KRUISE_ORIGINAL = `${GROUP}/original-spec-configuration`;

// Kubernetes' own.
export const REVISION_NUMBER = 'deployment.kubernetes.io/revision';
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The ConfigMap of Lua providers, in Sluice's namespace. */
export const PROVIDERS = 'kruise-rollout-configuration';
/** The ConfigMap beside it with the chart's metric sources, check templates and notifiers, and its one key. */
export const CATALOG = 'sluice-catalog';
export const CATALOG_KEY = 'catalog.json';
/** The Secret beside them with the key for the digests of staged Secrets. */
export const STAGING_KEY = 'sluice-staging-key';
export const FIELD_MANAGER = 'sluice';
/** How the name ends of the chart's policy that refuses a template which is not held. */
export const HOLD_POLICY = '.hold.sluice.dev';

// Sluice's own kinds, which belong to no namespace.
export const SLUICE_GROUP = 'sluice.dev';
export const RELEASE_POLICY = { apiVersion: `${SLUICE_GROUP}/v1alpha1`, kind: 'ReleasePolicy' };
export const RELEASE_FREEZE = { ...RELEASE_POLICY, kind: 'ReleaseFreeze' };
/** On a freeze: who made it, as the API server knows them. */
export const FROZEN_BY = 'sluice.dev/frozen-by';

/** On a Rollout: an id, for which its checks are to be run once. */
export const TRIAL = 'sluice.dev/check';
/** Of notices, and of the requests of webhook checks. */
export const SIGNATURE_HEADER = 'x-sluice-signature';
