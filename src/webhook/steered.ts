/** Admission of a Service or a route that a release is steering: no write of the user's takes the step out of it. */
import { SERVICE } from '../api/cluster.ts';
import { FIELD_MANAGER } from '../api/keys.ts';
import { groupKind, openRelease, type Rollout } from '../api/rollout.ts';
import type { SharedRoute } from '../api/shared-route.ts';
import type { Reference } from '../api/spec.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Service } from '../traffic/endpoints.ts';
import { isSteeredBy, withStoredMarks, type Edit, type Overlay } from '../traffic/overlay.ts';
import type { AdmissionRequest, Answer } from './review.ts';
import { admitTwinService } from './twins.ts';

export interface SteeringWorld {
  cachedRollouts(namespace: string, named: Reference): Rollout[];
  liveRollouts(namespace: string): Promise<Rollout[]>;
  withStepInForce(rollout: Rollout, edit: Edit): Promise<Overlay>;
  sharedRoutes(namespace: string): Promise<SharedRoute[]>;
  withSharedRouteInForce(shared: SharedRoute, edit: Edit): Promise<Overlay>;
  sluiceUser: string;
}

export async function admitSteered(world: SteeringWorld, request: AdmissionRequest): Promise<Answer> {
  const { namespace, userInfo, object: sent, oldObject: stored } = request;
  if (userInfo.username === world.sluiceUser) return { allowed: true, object: disowned(sent) };
  const isService = groupKind(sent) === SERVICE.kind;
  // Every new Service comes here, so it costs no request. On an update a cache may still have the step before an abort.
  const rollouts = stored
    ? await world.liveRollouts(namespace)
    : world.cachedRollouts(namespace, { ...SERVICE, name: sent.metadata.name });
  const ofTwins = isService ? admitTwinService(stored as Service | undefined, sent as Service, rollouts) : undefined;
  if (ofTwins || !stored) return ofTwins ?? { allowed: true };
  const steering = rollouts.filter(
    (rollout) => openRelease(rollout) && rollout.status?.routing && isSteeredBy(rollout.status.routing, stored),
  );
  const sharing = (isService ? [] : await world.sharedRoutes(namespace)).filter(
    ({ status }) => status?.routing && isSteeredBy(status.routing, stored),
  );
  if (steering.length + sharing.length === 0) return { allowed: true };
  let object = withStoredMarks({ stored, sent });
  const warnings: string[] = [];
  for (const rollout of steering) {
    const laid = await world.withStepInForce(rollout, { stored, sent: object });
    object = laid.object;
    // It is stored all the same: the user may be taking the application out of the route in an emergency.
    if (laid.obstacle) warnings.push(`this stops the release of Rollout ${rollout.metadata.name}: ${laid.obstacle}`);
  }
  for (const shared of sharing) {
    const laid = await world.withSharedRouteInForce(shared, { stored, sent: object });
    object = laid.object;
    if (laid.obstacle) warnings.push(`this stops TrafficRouting ${shared.metadata.name}: ${laid.obstacle}`);
  }
  return { allowed: true, object, warnings };
}

/** A selector or a list of rules is one field, and the user's next server-side apply would conflict with its manager. */
function disowned(object: KubeObject): KubeObject {
  const managedFields = object.metadata.managedFields?.filter(({ manager }) => manager !== FIELD_MANAGER);
  return managedFields?.length ? { ...object, metadata: { ...object.metadata, managedFields } } : object;
}
