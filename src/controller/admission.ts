/** Gives the admission handlers their view of the cluster. Every replica has one, whether or not it leads. */
import { POD } from '../api/cluster.ts';
import { RELEASE_FREEZE, RELEASE_POLICY, SHARED_ROUTE } from '../api/keys.ts';
import { groupKind } from '../api/rollout.ts';
import type { SharedRoute } from '../api/shared-route.ts';
import type { Reference } from '../api/spec.ts';
import { Client } from '../kube/client.ts';
import { ignoring } from '../kube/errors.ts';
import { findAbilities } from '../lua/providers.ts';
import { withStepInForce } from '../release/edits.ts';
import { withSharedRouteInForce } from '../traffic/shared-route.ts';
import { createAdmission, type AdmissionWorld } from '../webhook/admission.ts';
import type { AuthorityWorld } from '../webhook/authority.ts';
import { admitFreeze, admitPolicy } from '../webhook/fleet.ts';
import { admitPod, type PodWorld } from '../webhook/pods.ts';
import type { Admission } from '../webhook/review.ts';
import { admitScale, type ScalingWorld } from '../webhook/scale.ts';
import { admitSteered, type SteeringWorld } from '../webhook/steered.ts';
import { kindOf } from '../workloads/kinds.ts';
import { Configuration } from './configuration.ts';
import { lookUp } from './lookup.ts';
import type { RolloutFinder } from './rollouts.ts';
import type { Settings } from './settings.ts';

interface Parts {
  rollouts: RolloutFinder;
  client: Client;
  settings: Settings;
  configuration: Configuration;
  authority: AuthorityWorld;
}

export function connectAdmission({ client, settings, configuration, authority, rollouts }: Parts): Admission {
  const world: AdmissionWorld & SteeringWorld & ScalingWorld & PodWorld = {
    ...authority,
    cachedRollouts: (namespace, named) => rollouts.cached(namespace, named),
    liveRollouts: (namespace: string, workload?: Reference) => rollouts.live(namespace, workload),
    rivalsOf: (rollout) => rollouts.rivalsOf(rollout),
    list: (kind, namespace, labels) => {
      const labelSelector = Object.entries(labels)
        .map(([key, value]) => `${key}=${value}`)
        .join(',');
      return client.list(kind, { namespace, labelSelector });
    },
    find: (ref) => client.get(ref).catch(ignoring(403)),
    select: (kind, namespace, labelSelector) => client.list(kind, { namespace, labelSelector }),
    withStepInForce: async (rollout, edit) => {
      await configuration.synced();
      const { catalog, scripts: providers } = configuration;
      return lookUp({ api: client, namespace: rollout.metadata.namespace ?? '', providers }, (cluster) =>
        withStepInForce({ rollout, cluster, catalog, measurements: [] }, edit, Date.now()),
      );
    },
    sharedRoutes: async (namespace) =>
      (await client.list<SharedRoute>(SHARED_ROUTE, { namespace }).catch(ignoring(403, 404))) ?? [],
    withSharedRouteInForce: async (shared, edit) => {
      await configuration.synced();
      const surroundings = {
        api: client,
        namespace: shared.metadata.namespace ?? '',
        providers: configuration.scripts,
      };
      return lookUp(surroundings, (cluster) => withSharedRouteInForce(shared, cluster, edit));
    },
    catalog: () => configuration.catalog,
    abilitiesOf: (provider) => findAbilities(provider, configuration.scripts),
    sluiceUser: `system:serviceaccount:${settings.namespace}:${settings.serviceAccount}`,
    nowMs: Date.now,
  };
  const admission = createAdmission(world);
  return {
    ...admission,
    async validateRollout(request) {
      await configuration.synced();
      return request.object.kind === RELEASE_POLICY.kind
        ? admitPolicy(request, configuration.catalog)
        : admission.validateRollout(request);
    },
    mutateRollout: async (request) =>
      request.object.kind === RELEASE_FREEZE.kind ? admitFreeze(request) : admission.mutateRollout(request),
    // One path for all, since during an upgrade a replica that does not know a path would refuse the write.
    mutateWorkload(request) {
      if (kindOf(request.object)) return admission.mutateWorkload(request);
      return groupKind(request.object) === POD.kind ? admitPod(world, request) : admitSteered(world, request);
    },
    mutateScale: (request) => admitScale(world, request),
  };
}
