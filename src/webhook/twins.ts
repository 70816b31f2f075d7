/** Admission of a Service that leads to one of two StatefulSets. No write lets it select both, with a Rollout or without. */
import { withMetadata } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { TWINS } from '../api/keys.ts';
import { isActive, strategyOf, type Rollout } from '../api/rollout.ts';
import type { Service } from '../traffic/endpoints.ts';
import { commonSelector, markOf, twinServices, withMark } from '../traffic/twins.ts';
import type { Answer } from './review.ts';

/** `rollouts` are any that may name it. Undefined for a Service that has nothing to do with twins. */
export function admitTwinService(stored: Service | undefined, sent: Service, rollouts: Rollout[]): Answer | undefined {
  const { name } = sent.metadata;
  const [keeper] = rollouts.filter(isActive).flatMap((rollout) => {
    const { twin, trafficRoutings = [] } = strategyOf(rollout);
    const entry = twin && twinServices(trafficRoutings).find((each) => each.name === name);
    return entry ? { rollout, selects: entry.selects } : [];
  });
  const turns = keeper?.rollout.status?.twins;
  const mark = stored ? markOf(stored) : keeper && turns && { ...turns, selects: keeper.selects };
  if (!mark) return undefined;
  const set = mark[mark.selects];
  const written = sent.spec.selector?.[mark.label];
  const namesOther = written !== undefined && written !== mark.values[set];
  const isRewritten = stored !== undefined && !same(commonSelector(stored, mark), commonSelector(sent, mark));
  if (!sent.spec.selector || (!keeper && (namesOther || isRewritten))) {
    const warning = `Service ${name} is no longer kept on StatefulSet ${set}; see that it does not select both sets`;
    return { allowed: true, object: withMetadata(sent, { annotations: { [TWINS]: undefined } }), warnings: [warning] };
  }
  const overruled = `Service ${name} stays on StatefulSet ${set}; leave ${mark.label} out of its selector`;
  return { allowed: true, object: withMark(sent, mark), warnings: namesOther ? [overruled] : [] };
}
