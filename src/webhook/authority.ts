/** The one place that says whether someone may move a release on. Kubernetes' own authorizer knows who has which right. */
import { withPolicy } from '../api/inheritance.ts';
import { GROUP, SLUICE_GROUP } from '../api/keys.ts';
import { storedPolicy, type PolicyChoice } from '../api/policy.ts';
import { openRelease, type Rollout } from '../api/rollout.ts';
import type { Spec } from '../api/spec.ts';
import type { Intent } from './intents.ts';
import type { User } from './review.ts';

/** As in a SubjectAccessReview. */
export interface Right {
  verb: string;
  group: string;
  resource: string;
  namespace?: string;
  name?: string;
}

export interface AuthorityWorld {
  /** The policy that the Rollout's next release would follow. */
  policyOf(rollout: Rollout): Promise<PolicyChoice>;
  may(user: User, right: Right): Promise<boolean>;
}

/** `isApprover` says that the right was needed, and is there. */
export type Ruling = { refusal: string; isApprover?: undefined } | { refusal?: undefined; isApprover: boolean };

/** `rollout` is as it is stored, or else as it would be created. */
export async function authorize(
  world: AuthorityWorld,
  user: User,
  rollout: Rollout,
  intents: Intent[],
): Promise<Ruling> {
  const [first] = intents;
  if (!first) return { isApprover: false };
  const { name, namespace } = rollout.metadata;
  // The policy of the running release and that of the next both have a say.
  const policies = [storedPolicy(rollout), (await world.policyOf(rollout)).policy];
  const specs = policies.map((policy) => withPolicy(rollout, policy).spec);
  const refused = ({ what }: Intent, why: string): Ruling => ({
    refusal: `Rollout ${name}: ${user.username} may not ${what}: ${why}`,
  });

  const leaving = intents.find(({ leaves }) => leaves);
  const enforced = policies.find((policy) => policy?.enforced)?.name;
  if (leaving && enforced) {
    const mayLeave = await world.may(user, {
      verb: 'update',
      group: SLUICE_GROUP,
      resource: 'releasepolicies',
      name: enforced,
    });
    if (!mayLeave)
      return refused(leaving, `ReleasePolicy ${enforced} is enforced here. Ask someone who may update that policy`);
  }
  const isRestricted = specs.some(({ approvals }) => approvals?.restricted);
  if (
    isRestricted &&
    !(await world.may(user, { verb: 'approve', group: GROUP, resource: 'rollouts', namespace, name }))
  ) {
    return refused(
      first,
      'that needs the verb approve on it, as in the ClusterRole sluice-approver. An abort and sluice undo need no such right',
    );
  }
  const fourEyes = specs.find(({ approvals }) => approvals?.notAuthor);
  const authorship = fourEyes && (await authorshipOf(world, user, { ...rollout, spec: fourEyes }, intents));
  const otherWay = leaving && openRelease(rollout) ? ', or first end the release with sluice undo' : '';
  return authorship
    ? refused(first, `${authorship}, and approvals.notAuthor is set. Ask another approver${otherWay}`)
    : { isApprover: isRestricted };
}

async function authorshipOf(
  world: AuthorityWorld,
  user: User,
  rollout: Rollout,
  intents: Intent[],
): Promise<string | undefined> {
  const isAuthor = openRelease(rollout)?.authors?.includes(user.username) || intents.some(({ authors }) => authors);
  if (isAuthor) return 'they changed the pod template';
  // Kubernetes does not record who edits a ConfigMap, so everyone who could have done it counts.
  const objects = stagedAtStake(
    rollout,
    intents.some(({ isAhead }) => isAhead),
  );
  for (const { kind, name } of objects) {
    const object = { group: '', resource: `${kind.toLowerCase()}s`, namespace: rollout.metadata.namespace, name };
    const rights = await Promise.all(['update', 'patch', 'create'].map((verb) => world.may(user, { verb, ...object })));
    if (rights.includes(true))
      return `they may write ${name ? `${kind} ${name}` : `${kind}s`}, which the release can change`;
  }
  return undefined;
}

/** With no name, it is not yet known which objects of the kind have changed. */
function stagedAtStake(rollout: Rollout, isAhead: boolean): { kind: string; name?: string }[] {
  const isOpen = isAhead || rollout.status?.config?.settlesAt !== undefined;
  return isOpen ? stagedKinds(rollout.spec).map((kind) => ({ kind })) : (openRelease(rollout)?.configChanges ?? []);
}

function stagedKinds({ stageConfig }: Spec): string[] {
  return stageConfig ? ['ConfigMap', ...(stageConfig.secrets ? ['Secret'] : [])] : [];
}
