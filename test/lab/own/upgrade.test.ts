// A real upgrade from the released version to the working tree, in the middle of releases. What is stored may change
// in any way, so this looks only at pods, requests, the user's objects and the documented status.
import { expect, test } from 'vitest';
import { deployment, httpRoute, ingress, needCrds, service, startLab, statefulSet } from '../harness/index.ts';
import { isReady, type Lab, type Namespace, until, versionOf } from '../harness/index.ts';
import { sluiceChart } from '../harness/lab.ts';
import { needVersion } from '../harness/past-version.ts';
import { ask, bind, rollout, untilClean, untilPaused, untilStatus, viaGateway, viaIngress } from '../release.ts';

const releasedCommit = 'd2107572384a871c1707f20b990e9f1f30689052';
const releasedTag = 'released';
const system = 'sluice-system';

interface Plan {
  kind?: 'StatefulSet';
  style?: string;
  replicas: number;
  /** The user's own `rollingUpdate`. It differs from Kubernetes' defaults, so that its loss shows. */
  limits: { maxSurge?: number; maxUnavailable?: number; partition?: number };
  steps: { replicas: number; traffic?: string }[];
  trafficRoutings?: object[];
  scaleDownDelaySeconds?: number;
}

type Counts = Record<string, number>;

const surging = { maxSurge: 2, maxUnavailable: 0 };
const batches = (...sizes: number[]) => sizes.map((replicas) => ({ replicas }));
const weighted = (...sizes: number[]) => sizes.map((replicas, i) => ({ replicas, traffic: `${20 * (i + 1)}%` }));
const smallDeployment: Plan = { replicas: 3, limits: surging, steps: batches(1) };
const smallStatefulSet: Plan = { kind: 'StatefulSet', replicas: 4, limits: { partition: 1 }, steps: batches(1) };

/**
 * By namespace. In canary style the last step has `maxSurge` pods. With fewer, Kubernetes fills the gap with stable
 * pods for a moment at the promotion, upgrade or not, and they would be taken for replacements.
 */
const plans = {
  // The released version leaves these mid-way.
  partition: { replicas: 5, limits: surging, steps: weighted(1, 2, 3, 4), trafficRoutings: viaIngress },
  canary: { style: 'canary', replicas: 3, limits: surging, steps: weighted(1, 1, 2, 2), trafficRoutings: viaGateway },
  bluegreen: {
    style: 'blueGreen',
    replicas: 2,
    limits: surging,
    steps: [...batches(2), ...weighted(2, 2)],
    trafficRoutings: viaIngress,
    scaleDownDelaySeconds: 1,
  },
  stateful: { kind: 'StatefulSet', replicas: 5, limits: { partition: 1 }, steps: batches(1, 2, 3, 3) },
  approved: { ...smallDeployment, steps: batches(1, 2) },
  standing: { ...smallDeployment, replicas: 4, steps: batches(1, 2, 3) },
  ending: smallDeployment,
  doomed: smallDeployment,
  aborted: { ...smallDeployment, steps: weighted(1), trafficRoutings: viaGateway },
  retried: { ...smallStatefulSet, replicas: 2 },
  // These start while both versions run, one in each round.
  first: smallStatefulSet,
  second: smallDeployment,
  third: smallStatefulSet,
  fourth: { ...smallDeployment, style: 'canary', steps: batches(2) },
} satisfies Record<string, Plan>;

/**
 * One application under load, and its user. Each action says what must follow from it, and ends with `check`, so
 * nothing that Sluice does unasked in between goes unseen.
 */
class App {
  private readonly ns: Namespace;
  private readonly plan: Plan;
  private readonly kind: string;
  private readonly route: { kind: string };
  private version = 'v1';
  private limits: Plan['limits'];
  private isFrozen = false;

  // What must be so.
  private phase = 'Healthy';
  private step = 0;
  private pods: Counts;
  private readonly podsNeeded: Counts;
  private mayAnswer = ['v1'];
  private decisions: string[] = [];
  private readonly history: { outcome: string; decisions: string[] }[] = [];

  // What was seen.
  private readonly podsMade = new Map<string, string>();
  private load!: ReturnType<Namespace['load']>;
  private checkedAtMs = 0;
  private routingAsWritten: unknown;

  constructor(ns: Namespace, plan: Plan) {
    this.ns = ns;
    this.plan = plan;
    this.kind = plan.kind ?? 'Deployment';
    this.route = plan.trafficRoutings === viaGateway ? httpRoute(ns) : ingress(ns);
    this.limits = plan.limits;
    this.pods = { v1: plan.replicas };
    this.podsNeeded = { ...this.pods };
  }

  private workload() {
    const options = { version: this.version, replicas: this.plan.replicas };
    const strategy = { type: 'RollingUpdate', rollingUpdate: this.limits };
    return this.kind === 'StatefulSet'
      ? statefulSet({ ...options, spec: { updateStrategy: strategy } })
      : deployment({ ...options, spec: { strategy } });
  }

  private async routing() {
    const objects = await Promise.all(['Service', this.route.kind].map((kind) => this.ns.list(kind)));
    return objects
      .flat()
      .map(({ metadata: { name, labels, annotations }, spec }) => ({ name, labels, annotations, spec }));
  }

  async deploy() {
    const { ns } = this;
    const { replicas: _replicas, limits: _limits, ...strategy } = this.plan;
    await ns.watch('Pod', (_, { object }) => this.podsMade.set(object.metadata.uid, versionOf(object)));
    await ns.apply(this.workload(), service(), this.route);
    this.routingAsWritten = await this.routing();
    await ns.untilPods(this.pods);
    await bind(ns, rollout(strategy));
    await ns.until('the route to work', () => ns.sample(4), { equals: { v1: 4 } });
    this.load = ns.load({ perSecond: 5 });
  }

  private expectPods(phase: string, counts: Counts) {
    const pods = Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));
    for (const [version, count] of Object.entries(pods)) {
      this.podsNeeded[version] = (this.podsNeeded[version] ?? 0) + Math.max(count - (this.pods[version] ?? 0), 0);
    }
    this.phase = phase;
    this.pods = pods;
  }

  private expectStep(step: number) {
    const { style, replicas, steps } = this.plan;
    const v2 = steps[step - 1].replicas;
    this.step = step;
    this.expectPods('Progressing', { v1: style ? replicas : replicas - v2, v2 });
  }

  private expectEnd(outcome: string, phase: string, pods: Counts) {
    this.history.unshift({ outcome, decisions: this.decisions });
    this.decisions = [];
    this.step = 0;
    this.expectPods(phase, pods);
  }

  private expectApproval() {
    const { replicas, steps } = this.plan;
    const kept = this.limits.partition ?? 0;
    this.decisions.push(`approve ${this.step}`);
    if (this.step < steps.length) this.expectStep(this.step + 1);
    else this.expectEnd('Succeeded', 'Healthy', { v1: kept, v2: replicas - kept });
  }

  private untilArrived() {
    const { ns, phase, step } = this;
    if (!step) {
      const hasEnded = (status) => status.phase === phase && (status.history ?? []).length >= this.history.length;
      return untilStatus(ns, `the phase ${phase}`, hasEnded);
    }
    if (!this.isFrozen) return untilPaused(ns, step);
    const stays = (status) => status.currentStepIndex === step && status.currentStepState === 'StepPaused';
    return untilStatus(ns, `step ${step} to stay as it is`, stays);
  }

  async check() {
    const { ns, step } = this;
    const expected = <T>(actual: T, what: string) => expect(actual, `${ns.name}: ${what}`);
    const status = await this.untilArrived();
    const history = (status.history ?? []).map(({ outcome, decisions }) => ({
      outcome,
      decisions: (decisions ?? []).map(({ verb, step }) => `${verb} ${step}`),
    }));
    expected(history, 'the history').toEqual(this.history);

    // The right pods run, and no more were ever made than it took to get here: so none was replaced.
    await ns.untilPods(this.pods);
    const pods = await ns.list('Pod');
    await ns.until('the watch to see every pod', () => pods.every(({ metadata }) => this.podsMade.has(metadata.uid)));
    const made: Counts = {};
    for (const version of this.podsMade.values()) made[version] = (made[version] ?? 0) + 1;
    expected(made, 'the pods ever made').toEqual(this.podsNeeded);

    const weight = step && this.plan.trafficRoutings ? parseInt(this.plan.steps[step - 1].traffic ?? '0') : undefined;
    if (weight !== undefined) await ns.untilTraffic({ v1: 100 - weight, v2: weight });
    // Until the next check. Pods that are being deleted count, since they serve through their `preStop` sleep.
    const mayAnswer = weight === 0 ? ['v1'] : pods.map(versionOf);
    const { answers, failures } = this.load.result;
    const strays = answers.filter(
      ({ atMs, version }) => atMs > this.checkedAtMs && ![...this.mayAnswer, ...mayAnswer].includes(version),
    );
    expected(strays, 'answers from a version that has no traffic').toEqual([]);
    expected(failures, 'lost requests').toEqual([]);
    this.mayAnswer = mayAnswer;
    this.checkedAtMs = Date.now();
  }

  /** A patch of the image alone. Writing the limits again would hide that Sluice had lost them. */
  private async setVersion(version: string) {
    this.version = version;
    await this.ns.setVersion(version, this.kind);
  }

  async start() {
    await this.setVersion('v2');
    this.expectStep(1);
    await this.check();
  }

  async applyAgain() {
    await this.ns.apply(this.workload());
    await this.check();
  }

  /** As `kubectl replace`, which drops every mark that is not in the manifest. */
  async replace() {
    await this.ns.replace(this.workload());
    await this.check();
  }

  async changeLimits(limits: Plan['limits']) {
    this.limits = limits;
    await this.applyAgain();
  }

  askApproval() {
    return ask(this.ns, 'approve');
  }

  /** Goes past steps whose approvals have been given. */
  async pass(steps = 1) {
    for (let i = 0; i < steps; i++) this.expectApproval();
    await this.check();
  }

  async approve() {
    await this.askApproval();
    await this.pass();
  }

  async approveAhead(step: number) {
    const { canaryStatus } = await untilPaused(this.ns, this.step);
    await ask(this.ns, 'approve', `${canaryStatus.observedRolloutID}/${step}`);
  }

  /** The pause keeps the release on its step, so the approval has to be remembered. */
  async approveAndFreeze() {
    const metadata = { annotations: { 'sluice.dev/approve': 'true' } };
    await this.ns.patch('Rollout', 'web', { metadata, spec: { strategy: { paused: true } } });
    this.isFrozen = true;
    await this.check();
  }

  async thaw() {
    await this.ns.patch('Rollout', 'web', { spec: { strategy: { paused: null } } });
    this.isFrozen = false;
    await this.pass();
  }

  async abort() {
    await ask(this.ns, 'abort');
    this.decisions.push(`abort ${this.step}`);
    this.expectEnd('Aborted', 'Aborted', { v1: this.plan.replicas });
    await this.check();
  }

  async retry() {
    await ask(this.ns, 'retry');
    this.decisions.push('retry 1');
    this.expectStep(1);
    await this.check();
  }

  async revert() {
    await this.setVersion('v1');
    this.phase = 'Healthy';
    await this.check();
  }

  async checkRestored() {
    const { ns, kind } = this;
    await untilClean(ns);
    await this.check();
    // A dry run under another name gives the last manifest with Kubernetes' defaults, and nothing of Sluice's.
    const path = `/apis/apps/v1/namespaces/${ns.name}/${kind.toLowerCase()}s?dryRun=All`;
    const written = await ns.raw('POST', path, { ...this.workload(), metadata: { name: 'untouched' } });
    const { metadata, spec } = await ns.get(kind, 'web');
    const keys = Object.keys({ ...metadata.labels, ...metadata.annotations });
    // The first is Kubernetes' own, and the second stays for as long as the workload has a Rollout.
    const marks = keys.filter(
      (key) => !['deployment.kubernetes.io/revision', 'rollouts.kruise.io/workload-type'].includes(key),
    );
    expect({ spec, marks }, `${ns.name}: the workload`).toEqual({ spec: written.spec, marks: [] });
    expect(await this.routing(), `${ns.name}: Services and routes`).toEqual(this.routingAsWritten);
    const { total, failures } = await this.load.stop();
    expect(failures, `${ns.name}: lost requests`).toEqual([]);
    expect(total).toBeGreaterThan(0);
  }
}

/** The lab's own values are left out, since they follow the working tree's chart. */
function helm(lab: Lab, verb: string, chart: string, ...flags: string[]) {
  return lab.helm([verb, 'sluice', chart, '--namespace', system, '--set', 'shutdownDelaySeconds=1', ...flags]);
}

/** Waits until just that many of Sluice's pods exist, all of them ready. */
async function untilReplicas(lab: Lab, counts: { old: number; new: number }) {
  const isOld = (pod) => versionOf(pod) === releasedTag;
  const accept = (pods) =>
    pods.every(isReady) && pods.length === counts.old + counts.new && pods.filter(isOld).length === counts.old;
  const pods = await until(`replicas ${JSON.stringify(counts)}`, () => lab.in(system).list('Pod'), { accept });
  const names = (some) => some.map(({ metadata }) => metadata.name as string);
  return { old: names(pods.filter(isOld)), new: names(pods.filter((pod) => !isOld(pod))) };
}

/** The sum of the series that match. */
async function metric(lab: Lab, pod: string, series: RegExp): Promise<number> {
  const { body } = await lab.sluicePod(pod).fetch('health', '/metrics');
  const lines = body.split('\n').filter((line) => series.test(line));
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

async function leadersAmong(lab: Lab, pods: string[]): Promise<string[]> {
  const leads = await Promise.all(pods.map((pod) => metric(lab, pod, /^sluice_leader /)));
  return pods.filter((_, i) => leads[i]);
}

/** Moves the lease without restarting a pod, and runs `meanwhile` while nobody leads. */
async function handOver(lab: Lab, from: string[], to: string, meanwhile: () => Promise<unknown>) {
  const giveLease = (spec) => lab.in(system).patch('Lease', 'sluice', { spec });
  const signal = (name: NodeJS.Signals) => Promise.all(from.map((pod) => lab.sluicePod(pod).signal(name)));
  await giveLease({ holderIdentity: 'nobody', leaseDurationSeconds: 3600 });
  await until('the leader to step down', () => leadersAmong(lab, from), { equals: [] });
  await meanwhile();
  // Otherwise every replica would race for the free lease.
  await signal('SIGSTOP');
  await giveLease({ holderIdentity: null });
  await until(`${to} to lead`, () => leadersAmong(lab, [to]), { equals: [to] });
  await signal('SIGCONT');
}

const all = (...actions: Promise<unknown>[]) => Promise.all(actions);

test('releases that the released version left mid-way go on through an upgrade', async (context) => {
  needCrds(context.skip, 'gateway-api');
  const released = await needVersion(context.skip, releasedCommit);
  const entryByTag = { [releasedTag]: released.entry };
  const lab = await startLab({ crds: ['gateway-api'], entryByTag, webhooksViaClusterIp: true });
  const namespaces: Namespace[] = [];
  context.onTestFailed(() => console.error(`Logs are in ${lab.folder}`));
  context.onTestFinished(async () => {
    await Promise.all(namespaces.map((ns) => ns.dispose())).finally(lab.stop);
  });
  await helm(lab, 'install', released.chart, '--create-namespace', '--wait', '--set', `image.tag=${releasedTag}`);

  const apps = {} as Record<keyof typeof plans, App>;
  for (const [name, plan] of Object.entries(plans)) {
    const ns = await lab.namespace(name);
    namespaces.push(ns);
    apps[name] = new App(ns, plan);
  }
  const { partition, canary, bluegreen, stateful, approved, standing, ending, doomed, aborted, retried } = apps;
  const { first, second, third, fourth } = apps;
  const everyApp = (action: (app: App) => Promise<unknown>) => Promise.all(Object.values(apps).map(action));

  // Under the released version alone.
  await everyApp((app) => app.deploy());
  await all(
    ...[partition, canary, stateful].map((app) => app.start().then(() => app.approve())),
    ...[aborted, retried].map((app) => app.start().then(() => app.abort())),
    ...[bluegreen, ending, doomed].map((app) => app.start()),
    approved.start().then(() => approved.approveAndFreeze()),
    standing.start().then(() => standing.approveAhead(2)),
  );

  // The first new pod will be ready, and so behind the Service, but not available: the rolling update stops there.
  const setMinReadySeconds = (minReadySeconds: number | null) =>
    lab.in(system).patch('Deployment', 'sluice', { spec: { minReadySeconds } });
  await setMinReadySeconds(500);
  await helm(lab, 'upgrade', sluiceChart);
  const mixed = await untilReplicas(lab, { old: 2, new: 1 });
  const pods = { old: mixed.old[0], new: mixed.new[0] };
  const everyPod = [...mixed.old, ...mixed.new];

  const admissions = (path: string) => {
    const series = new RegExp(`^sluice_admission_duration_seconds_count\\{.*path="${path}"`);
    return Promise.all(everyPod.map((pod) => metric(lab, pod, series)));
  };

  /** One replica answers every admission call: for the user's writes, and for those of the leader that follow. */
  async function round(roles: Record<'leader' | 'webhook', 'old' | 'new'>, writes: () => Promise<unknown>) {
    await lab.steer(system, 'sluice-webhook', pods[roles.webhook]);
    // The API server learns of a new endpoint, and of a new webhook's CA, a moment after the pod is ready.
    const path = '/apis/rollouts.kruise.io/v1beta1/namespaces/default/rollouts?dryRun=All';
    await until('the webhook to answer', () => lab.raw('POST', path, rollout({ steps: batches(1) })));
    const paths = ['/mutate-workload', '/mutate-rollout'];
    const before = await Promise.all(paths.map(admissions));

    await all(partition.applyAgain(), canary.replace(), aborted.applyAgain());
    await writes();
    await everyApp((app) => app.check());

    for (const [i, path] of paths.entries()) {
      const after = await admissions(path);
      const answered = everyPod.filter((_, pod) => after[pod] > before[i][pod]);
      expect(answered, `who answered ${path}`).toEqual([pods[roles.webhook]]);
    }
    expect(await leadersAmong(lab, everyPod)).toEqual([expect.toBeOneOf(mixed[roles.leader])]);
  }

  // A release that begins through one version's webhook is changed and aborted through the other's. Nothing writes its
  // limits after that, so the end shows whether they were kept.
  const changeAndAbort = (app: App, limits: Plan['limits']) => app.changeLimits(limits).then(() => app.abort());
  await round({ leader: 'old', webhook: 'new' }, () =>
    all(
      first.start(),
      changeAndAbort(doomed, { maxSurge: 3, maxUnavailable: 1 }),
      partition.approve(),
      ending.approve(),
    ),
  );
  await round({ leader: 'old', webhook: 'old' }, () =>
    all(second.start(), changeAndAbort(first, { partition: 2 }), canary.approve()),
  );

  // An approval that the old webhook takes, and that only the new leader sees. The next step has a standing one.
  await handOver(lab, mixed.old, pods.new, () => standing.askApproval());
  await standing.pass(2);

  await round({ leader: 'new', webhook: 'new' }, () =>
    all(
      third.start(),
      changeAndAbort(second, { maxSurge: 1, maxUnavailable: 2 }),
      bluegreen.approve(),
      stateful.approve(),
      approved.thaw(),
    ),
  );
  await round({ leader: 'new', webhook: 'old' }, () =>
    all(
      fourth.start(),
      changeAndAbort(third, { partition: 2 }),
      ...[partition, canary, bluegreen, stateful, approved].map((app) => app.approve()),
      doomed.revert(),
    ),
  );

  // Under the new version alone.
  await lab.steer(system, 'sluice-webhook');
  await setMinReadySeconds(null);
  await untilReplicas(lab, { old: 0, new: 2 });
  await all(
    ...[partition, canary, bluegreen, stateful, standing, fourth].map((app) => app.approve()),
    ...[aborted, first, second, third].map((app) => app.revert()),
    retried.retry().then(() => retried.approve()),
  );
  await everyApp((app) => app.checkRestored());
});
