/** Takes a Rollout through one release in an ideal cluster, and notes what each stage looks like. */
import { Obstacle, refOf, SERVICE, withMetadata } from '../api/cluster.ts';
import type { PolicyView } from '../api/inheritance.ts';
import { same, withEntries, withValue } from '../api/json.ts';
import { ROLLOUT_ID, TWINS } from '../api/keys.ts';
import { verbKey } from '../api/requests.ts';
import {
  awaitsApproval,
  stallOf,
  stepsOf,
  strategyOf,
  styleOf,
  workloadKey,
  workloadsOf,
  type Rollout,
} from '../api/rollout.ts';
import { sharedRouteOf } from '../api/shared-route.ts';
import type { Style } from '../api/status.ts';
import { Reconciler } from '../controller/reconcile.ts';
import { lint } from '../lint/lint.ts';
import type { Subject } from '../lint/references.ts';
import { sizeOf, type Size } from '../manifests/autoscalers.ts';
import { findingAt, hasErrors, shapeFindings, type Finding } from '../manifests/findings.ts';
import { find, type Manifest } from '../manifests/manifests.ts';
import { ManifestStore } from '../manifests/store.ts';
import type { Service } from '../traffic/endpoints.ts';
import { markOf } from '../traffic/twins.ts';
import { withMark } from '../workloads/config/entries.ts';
import { enforce, lifted, readHold } from '../workloads/hold.ts';
import { kindOf } from '../workloads/kinds.ts';
import { specReplicas, type Workload } from '../workloads/workload.ts';
import { planConfig, type ConfigPlan } from './config.ts';
import { decidingCheckNames, StageLog, type Moment } from './stages.ts';
import { IdealWorld } from './world.ts';

const MOST_PODS = 500;
const DEFAULT_NODES = 10;
/** Many times what 50 steps need, with every pod replaced in a pass of its own. */
const MOST_PASSES = 100_000;

export interface ReleasePlan {
  rollout: string;
  workload: string;
  style: Style;
  replicas: number;
  peakPods: number;
  assumptions: string[];
  policy?: PolicyView;
  config?: ConfigPlan;
  stages: Moment[];
}

export async function planAll(
  manifests: Manifest[],
  replicas?: number,
  deployed?: Manifest[],
): Promise<{ findings: Finding[]; plans: ReleasePlan[] }> {
  const { findings, subjects } = await lint(manifests, true);
  const plans: ReleasePlan[] = [];
  findings.push(...(deployed ?? []).filter(({ object }) => object.kind !== 'Rollout').flatMap(shapeFindings));
  if (hasErrors(findings)) return { findings, plans };
  for (const subject of subjects) {
    try {
      plans.push({
        ...(await rehearse(subject, replicas)),
        policy: subject.policy,
        config: planConfig(subject, deployed),
      });
    } catch (error) {
      if (!(error instanceof Obstacle)) throw error;
      findings.push(findingAt(subject.rollout, { path: [], message: error.message }));
    }
  }
  return { findings, plans };
}

async function rehearse(subject: Subject, chosenReplicas: number | undefined): Promise<ReleasePlan> {
  const store = new ManifestStore(subject);
  const size = chosenReplicas === undefined ? sizeInFiles(subject) : { replicas: chosenReplicas };
  const { replicas } = size;
  const workload = prepare(store, replicas);
  const world = new IdealWorld(store, subject.providers, replicas);
  const log = new StageLog(store, world);
  const reconciler = new Reconciler(world);
  const key = workloadKey(store.namespace, store.rollout.spec.workloadRef);

  const runToRest = async (): Promise<void> => {
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      const before = [store.version, world.measurements().length];
      const wakeAtMs = await reconciler.pass(key);
      if (!same(before, [store.version, world.measurements().length])) continue;
      const { phase, release, routing } = store.rollout.status ?? {};
      const settling = Date.parse(routing?.settlesAt ?? '') > world.clockMs;
      if (stallOf(store.rollout.status) === 'Blocked') break;
      if (phase === 'Healthy') return;
      if (awaitsApproval(store.rollout.status) && !settling) {
        log.approved.add(release?.step);
        await world.patch(refOf(store.rollout), { metadata: { annotations: { [verbKey('approve')]: 'true' } } });
      } else if (wakeAtMs === undefined) break;
      else world.clockMs = Math.max(wakeAtMs, world.clockMs + 1);
    }
    throw new Obstacle(`the release would stop: ${store.rollout.status?.message}`);
  };

  await runToRest();
  log.note('before', { checks: decidingCheckNames(store.rollout, 'BeforeStart') });
  const id = workload.metadata.annotations?.[ROLLOUT_ID];
  await world.patch(refOf(workload), {
    metadata: { annotations: { [ROLLOUT_ID]: id && `${id}-next` } },
    spec: { template: { metadata: { annotations: { 'sluice.dev/planned-change': 'true' } } } },
  });
  await runToRest();
  log.note('after', { checks: decidingCheckNames(store.rollout, 'AfterPromotion') });
  return {
    rollout: store.rollout.metadata.name,
    workload: `${workload.kind} ${workload.metadata.name}`,
    style: styleOf(store.rollout),
    replicas,
    peakPods: Math.max(...log.stages.map(({ peakPods }) => peakPods)),
    assumptions: assumptionsOf(subject.rollout.object, workload, size),
    stages: log.stages,
  };
}

function sizeInFiles({ rollout, neighbours }: Subject): Size {
  const { workloadRef } = rollout.object.spec;
  if (workloadRef.kind === 'DaemonSet') return { replicas: DEFAULT_NODES };
  const workload = find<Workload>(neighbours, workloadRef)?.object;
  return sizeOf(workloadRef, workload ? specReplicas(workload) : 0, neighbours);
}

/** Files from `kubectl get` may show a release under way. The plan is of the next one, and this gives its workload. */
function prepare(store: ManifestStore, replicas: number): Workload {
  const { rollout } = store;
  const { workloadRef, strategy } = rollout.spec;
  if (replicas < 1 || replicas > MOST_PODS) {
    throw new Obstacle(`plan takes 1 to ${MOST_PODS} pods, not ${replicas}; choose a size with --replicas`);
  }
  const kind = kindOf(workloadRef);
  for (const service of store.list(SERVICE)) {
    const pin = markOf(service)?.label ?? kind?.revisionLabel ?? '';
    const selector = withEntries((service as Service).spec?.selector, { [pin]: undefined });
    store.put(withMetadata(withValue(service, 'spec.selector', selector), { annotations: { [TWINS]: undefined } }));
  }
  const metadata = { ...rollout.metadata, annotations: undefined };
  // The policy's terms are in the spec already, and the rest changes nothing about the steps.
  const spec = {
    ...rollout.spec,
    strategy: {
      [strategy.blueGreen ? 'blueGreen' : 'canary']: { ...strategyOf(rollout), trafficRoutingRef: undefined },
    },
    stageConfig: undefined,
    policyName: undefined,
    approvals: undefined,
    notifications: undefined,
  };
  store.put({ ...rollout, metadata, spec });
  const workloads = workloadsOf(rollout).map((reference) => {
    const written = store.get(reference, reference.name) as Workload;
    const hold = kind && readHold(written, kind);
    const free = hold ? enforce(written, lifted(hold)) : written;
    store.put({ ...withMark(free, undefined), spec: { ...free.spec, replicas, paused: undefined } });
    return free;
  });
  return workloads.at(-1) as Workload;
}

function assumptionsOf(rollout: Rollout, workload: Workload, { replicas, autoscaler, isWoken }: Size): string[] {
  const { checks, releaseWindows, strategy } = rollout.spec;
  const sharedRoute = sharedRouteOf(rollout);
  const viaGateway = strategyOf(rollout).trafficRoutings?.some(({ gateway }) => gateway);
  return [
    'pods become ready, and approvals are given',
    checks?.length && 'every check passes; none was run',
    viaGateway && stepsOf(rollout).some(({ mirror }) => mirror) && 'the Gateway can mirror',
    sharedRoute && `the route of TrafficRouting ${sharedRoute} is in force during the steps; it is not shown`,
    strategyOf(rollout).twin && `${rollout.spec.workloadRef.name} is live, and keeps its pods`,
    rollout.spec.group && 'the others of its group keep pace',
    releaseWindows?.length && 'a release window is open',
    strategy.paused && 'the Rollout is resumed',
    workload.spec.paused && 'the Deployment is resumed',
    workload.metadata.annotations?.[ROLLOUT_ID] && `the annotation ${ROLLOUT_ID} changes with the template`,
    autoscaler && `${autoscaler.name} stays at ${replicas} of its ${autoscaler.min} to ${autoscaler.max} pods`,
    isWoken && 'the workload is scaled from 0 to 1 pod, since a release takes no step without pods',
    workload.kind === 'DaemonSet' && `the DaemonSet runs on ${replicas} nodes`,
  ].filter((assumption) => typeof assumption === 'string');
}
