/**
 * The Services in front of two StatefulSets that take turns. Each selects one of them by a label of the sets' own selectors,
 * which cannot change, and records in an annotation whose turn it is. So the pin needs neither a Rollout nor Sluice.
 */
import { z } from 'zod';
import { SERVICE, update, withMetadata, type Objects, type Write } from '../api/cluster.ts';
import { parseOrUndefined, withEntries } from '../api/json.ts';
import { TWINS } from '../api/keys.ts';
import type { Routing } from '../api/spec.ts';
import { turnsSchema, type Turns } from '../api/status.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import type { Service } from './endpoints.ts';

const markSchema = turnsSchema.extend({ selects: z.enum(['live', 'idle']) });
export type TwinMark = z.infer<typeof markSchema>;

export function markOf({ metadata }: KubeObject): TwinMark | undefined {
  return markSchema.safeParse(parseOrUndefined(metadata.annotations?.[TWINS])).data;
}

/** Each Service of the user's, with the set that it leads to. A preview shows the idle one. */
export function twinServices(routings: Routing[]): { name: string; selects: TwinMark['selects'] }[] {
  return routings.flatMap(({ service, canaryService }) => [
    { name: service, selects: 'live' as const },
    ...(canaryService ? [{ name: canaryService, selects: 'idle' as const }] : []),
  ]);
}

export function withMark(service: Service, mark: TwinMark): Service {
  const selector = withEntries(service.spec.selector, { [mark.label]: mark.values[mark[mark.selects]] });
  const pinned = selector === service.spec.selector ? service : { ...service, spec: { ...service.spec, selector } };
  // Parsing puts the keys in one order, so that an unchanged mark is an unchanged string.
  const ordered = { ...mark, values: sorted(mark.values), settled: sorted(mark.settled) };
  return withMetadata(pinned, { annotations: { [TWINS]: JSON.stringify(markSchema.parse(ordered)) } });
}

function sorted(map: StringMap): StringMap {
  return Object.fromEntries(Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The selector without the pin. */
export function commonSelector({ spec }: Service, { label }: Pick<Turns, 'label'>): StringMap {
  return withEntries(spec.selector, { [label]: undefined }) ?? {};
}

/** A Service that is missing, or has no selector, is left to the status. */
export function twinPinWrites(cluster: Objects, routings: Routing[], turns: Turns): Write[] {
  return twinServices(routings).flatMap(({ name, selects }) => {
    const service = cluster.get<Service>(SERVICE, name);
    return service?.spec.selector ? update(service, withMark(service, { ...turns, selects })) : [];
  });
}
