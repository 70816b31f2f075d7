/** Freezing and unfreezing. A freeze is named after what it covers, so the same flags lift it again. */
import { refOf } from '../api/cluster.ts';
import { freezeOf, type Freeze, type ReleaseFreeze } from '../api/freeze.ts';
import { digest, mergePatch } from '../api/json.ts';
import { RELEASE_FREEZE } from '../api/keys.ts';
import type { Selector } from '../api/labels.ts';
import type { Client } from '../kube/client.ts';

export interface Reach {
  /** Undefined for every namespace. */
  namespace: string | undefined;
  selector: Selector | undefined;
}

export async function freeze(
  client: Client,
  reach: Reach,
  reason: string,
  untilMs: number | undefined,
): Promise<string> {
  const { namespace, selector } = reach;
  const until = untilMs === undefined ? undefined : new Date(untilMs).toISOString();
  const spec = { reason, namespaces: namespace === undefined ? undefined : [namespace], selector, until };
  const wanted = { ...RELEASE_FREEZE, metadata: { name: nameOf(reach) }, spec };
  const present = await client.get<ReleaseFreeze>(refOf(wanted));
  if (present) refuseToShorten(freezeOf(present), reach, untilMs);
  await (present ? client.patch(refOf(wanted), { spec: mergePatch(present.spec, spec) ?? {} }) : client.create(wanted));
  return `releases ${describeReach(reach)} are frozen until ${until ?? 'sluice unfreeze'} (ReleaseFreeze ${wanted.metadata.name})`;
}

/** The same flags name the same object, which may be a colleague's freeze for another incident. */
function refuseToShorten(present: Freeze, reach: Reach, untilMs = Infinity): void {
  if (untilMs >= present.untilMs) return;
  const until = present.untilMs < Infinity ? new Date(present.untilMs).toISOString() : 'sluice unfreeze';
  throw new Error(
    `releases ${describeReach(reach)} are already frozen until ${until}, by ${present.by}: ${present.reason}. ` +
      'To end that sooner, run sluice unfreeze first',
  );
}

export async function unfreeze(client: Client, reach: Reach): Promise<string> {
  const all = await client.list<ReleaseFreeze>(RELEASE_FREEZE);
  const own = all.find(({ metadata }) => metadata.name === nameOf(reach));
  const mayApply = ({ spec: { namespaces } }: ReleaseFreeze): boolean =>
    !reach.namespace || (namespaces?.includes(reach.namespace) ?? true);
  const others = all.filter((each) => each !== own && mayApply(each) && freezeOf(each).untilMs > Date.now());
  const names = others.map(({ metadata, spec }) => `${metadata.name} (${spec.reason})`).join(', ');
  const remaining = names && `; these remain, and kubectl delete releasefreeze NAME lifts one: ${names}`;
  if (!own)
    throw new Error(`sluice freeze has frozen nothing ${describeReach(reach)}${remaining || '; check -n, -A and -l'}`);
  await client.remove(refOf(own), { uid: own.metadata.uid });
  return `the freeze of releases ${describeReach(reach)} is lifted${remaining}`;
}

function nameOf({ namespace, selector }: Reach): string {
  return `${namespace === undefined ? 'cluster' : `namespace-${namespace}`}${selector ? `.${digest(selector)}` : ''}`;
}

function describeReach({ namespace, selector }: Reach): string {
  return `${selector ? 'with those labels ' : ''}in ${namespace === undefined ? 'every namespace' : `namespace ${namespace}`}`;
}
