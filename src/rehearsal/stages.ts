/** The record of a rehearsed release: pods, traffic and router objects at each stage. */
import { decidesAt, type Check } from '../api/checks.ts';
import { GRPC_ROUTE, HTTP_ROUTE, INGRESS, POD, SERVICE } from '../api/cluster.ts';
import { same, withEntries, withValue } from '../api/json.ts';
import { OWN_ANNOTATIONS, OWNER, STEERED_PREFIX, TWINS } from '../api/keys.ts';
import { scaleDownDelaySecondsOf, stepsOf, strategyOf, type Rollout } from '../api/rollout.ts';
import type { Route, Status } from '../api/status.ts';
import type { KubeObject } from '../kube/objects.ts';
import { REVISION_HASH, TEMPLATE_HASH } from '../workloads/workload.ts';
import type { ManifestStore } from '../manifests/store.ts';
import type { IdealWorld } from './world.ts';

export interface Moment {
  /** `before`, `step N`, blue-green's `switch`, or `after`. */
  name: string;
  stablePods: number;
  candidatePods: number;
  /** The most pods on the way here, without those that are terminating. */
  peakPods: number;
  /** Without one, requests follow pod counts. */
  route?: Route;
  /** Assumed to pass. */
  checks: string[];
  /** What ends the stage: an approval, or this many seconds. */
  wait?: 'approval' | number;
  changes: Change[];
}

/** An object that is created has no `before`, and one that is deleted no `after`. */
export interface Change {
  kind: string;
  name: string;
  before?: KubeObject;
  after?: KubeObject;
}

const ROUTING_KINDS = [SERVICE, INGRESS, HTTP_ROUTE, GRPC_ROUTE];

export class StageLog {
  readonly stages: Moment[] = [];
  readonly approved = new Set<number | undefined>();
  readonly #store: ManifestStore;
  readonly #world: IdealWorld;
  readonly #stableLabel: string | undefined;
  #objects: Map<string, KubeObject>;
  #status: Status = {};

  constructor(store: ManifestStore, world: IdealWorld) {
    this.#store = store;
    this.#world = world;
    this.#stableLabel = store.list(POD).map(revisionOf)[0];
    this.#objects = this.#routingObjects();
    world.onStatus = () => this.#follow();
  }

  /** A pass that leaves a step has not written yet, so the cluster still shows that step, however short it was. */
  #follow(): void {
    const { rollout } = this.#store;
    const { status = {} } = rollout;
    const steps = stepsOf(rollout);
    const { stage, step = 1, switchedAt } = status.release ?? {};
    const ended = !stage || stage === 'Starting' ? 0 : stage === 'Stepping' ? step - 1 : steps.length;
    const deciding = decidingCheckNames(rollout, undefined);
    const constant = deciding.filter((name) => !steps.some((s) => s.checks?.includes(name)));
    const running = (): string[] => (this.#status.release?.measurableAt ? constant : []);
    steps.slice(0, ended).forEach(({ pause, checks = [] }, index) => {
      const wait = this.approved.has(index + 1) ? 'approval' : pause?.duration || undefined;
      this.note(`step ${index + 1}`, {
        wait,
        checks: [...running(), ...checks.filter((name) => deciding.includes(name))],
      });
    });
    if (switchedAt && status.twins) this.#status = status;
    if (switchedAt) this.note('switch', { wait: scaleDownDelaySecondsOf(rollout), checks: running() });
    this.#status = status;
  }

  note(name: string, { wait, checks }: Pick<Moment, 'wait' | 'checks'> = { checks: [] }): void {
    if (this.stages.some((stage) => stage.name === name)) return;
    const pods = this.#store.list(POD);
    const stablePods = pods.filter((pod) => revisionOf(pod) === this.#stableLabel).length;
    const [earlier, objects] = [this.#objects, this.#routingObjects()];
    const changes = [...new Map([...earlier, ...objects])]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([key, { kind, metadata }]) => ({
        kind,
        name: metadata.name,
        before: earlier.get(key),
        after: objects.get(key),
      }))
      .filter(({ before, after }) => !same(before, after));
    const counts = { stablePods, candidatePods: pods.length - stablePods, peakPods: this.#world.peakPods };
    this.stages.push({ name, ...counts, route: this.#route(), checks, wait, changes });
    this.#objects = objects;
    this.#world.peakPods = pods.length;
  }

  /** Two StatefulSets have all the requests in turn. */
  #route(): Route | undefined {
    const { routing, twins } = this.#status;
    return twins ? { weight: twins.live === this.#store.rollout.spec.workloadRef.name ? 0 : 100 } : routing?.route;
  }

  #routingObjects(): Map<string, KubeObject> {
    const custom = (strategyOf(this.#store.rollout).trafficRoutings ?? []).flatMap((r) => r.customNetworkRefs ?? []);
    const objects = [...ROUTING_KINDS, ...custom].flatMap((kind) => this.#store.list(kind));
    return new Map(objects.map((object) => [`${object.kind}/${object.metadata.name}`, this.#shown(object)]));
  }

  /** Without Sluice's bookkeeping, and with words for the revision hashes, which only the real cluster will know. */
  #shown({
    apiVersion,
    kind,
    metadata,
    spec,
  }: KubeObject & { spec?: { selector?: Record<string, string> } }): KubeObject {
    const memos = Object.keys(metadata.annotations ?? {}).filter(
      (key) => key.startsWith(STEERED_PREFIX) || key === OWN_ANNOTATIONS || key === TWINS,
    );
    const annotations = withEntries(metadata.annotations, Object.fromEntries(memos.map((key) => [key, undefined])));
    const labels = withEntries(metadata.labels, { [OWNER]: undefined });
    const object = { apiVersion, kind, metadata: { name: metadata.name, labels, annotations }, spec };
    const key = [TEMPLATE_HASH, REVISION_HASH].find((label) => spec?.selector?.[label]);
    if (!key) return object;
    return withValue(
      object,
      `spec.selector.${key}`,
      spec?.selector?.[key] === this.#stableLabel ? '<stable>' : '<candidate>',
    );
  }
}

export function decidingCheckNames({ spec }: Rollout, moment: Check['when']): string[] {
  return (spec.checks ?? []).filter((check) => decidesAt(check, moment)).map(({ name }) => name);
}

function revisionOf({ metadata: { labels } }: KubeObject): string | undefined {
  return labels?.[TEMPLATE_HASH] ?? labels?.[REVISION_HASH];
}
