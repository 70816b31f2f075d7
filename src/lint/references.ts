/** Whether the objects that a Rollout names are there, and can do what its steps ask. */
import { CRON_JOB, SERVICE } from '../api/cluster.ts';
import type { PolicyView } from '../api/inheritance.ts';
import { withEntries } from '../api/json.ts';
import { PROVIDERS, SHARED_ROUTE } from '../api/keys.ts';
import { broken, type Path, type Problem } from '../api/problems.ts';
import { groupKind, routeOf, stepsOf, strategyOf, strategyPath, workloadsOf, type Rollout } from '../api/rollout.ts';
import { sharedRouteOf } from '../api/shared-route.ts';
import type { Routing } from '../api/spec.ts';
import type { Route } from '../api/status.ts';
import { withProviders } from '../controller/providers.ts';
import type { StringMap } from '../kube/objects.ts';
import { configMapKey, findScript } from '../lua/providers.ts';
import { findingAt, type Finding } from '../manifests/findings.ts';
import { find, type Manifest } from '../manifests/manifests.ts';
import { nearest } from '../manifests/schema.ts';
import { ManifestStore } from '../manifests/store.ts';
import type { Service } from '../traffic/endpoints.ts';
import type { NamedObject } from '../traffic/router.ts';
import { routersOf } from '../traffic/routers.ts';
import { whyNotSelected } from '../traffic/selectors.ts';
import { obstacleTo, pongIsLive } from '../traffic/wiring.ts';
import { readHold, withoutHold } from '../workloads/hold.ts';
import { kindOf } from '../workloads/kinds.ts';
import { labelsThatDiffer, whyAlike } from '../workloads/twins.ts';
import { REVISION_HASH, TEMPLATE_HASH, type Workload } from '../workloads/workload.ts';
import { configFindings } from './config.ts';

/** A valid Rollout, as v1beta1, with what the files say about its surroundings. */
export interface Subject {
  rollout: Manifest<Rollout>;
  neighbours: Manifest[];
  providers: StringMap;
  policy?: PolicyView;
}

export async function referenceFindings(subject: Subject, complete: boolean): Promise<Finding[]> {
  const { rollout, neighbours, providers } = subject;
  const { spec } = rollout.object;
  const workload = find<Workload>(neighbours, spec.workloadRef)?.object;
  const kind = workload && kindOf(workload);
  const unsupported = workload && kind?.unsupported(withoutHold(workload, readHold(workload, kind)));
  const sharedRoute = sharedRouteOf(rollout.object);
  const findings = [
    ...(sharedRoute ? absence(subject, { ...SHARED_ROUTE, name: sharedRoute, path: [] }, complete) : []),
    ...absence(subject, { ...spec.workloadRef, path: ['spec', 'workloadRef'] }, complete),
    ...twinFindings(subject, complete),
    ...(unsupported
      ? [findingAt(rollout, { path: ['spec', 'workloadRef'], message: `cannot be staged: ${unsupported}` })]
      : []),
    ...(workload ? configFindings(rollout, workload, neighbours) : []),
    ...(spec.checks ?? []).flatMap(({ job }, i) =>
      job ? jobFindings(subject, job.cronJobName, ['spec', 'checks', i, 'job']) : [],
    ),
  ];
  for (const [index, routing] of (strategyOf(rollout.object).trafficRoutings ?? []).entries()) {
    const path = [...strategyPath(rollout.object), 'trafficRoutings', index];
    const mentions = mentionsOf(routing, path);
    const unscripted = mentions
      .flatMap(({ provider = [] }) => provider)
      .filter((provider) => !findScript(provider, providers));
    const lacking = [
      ...mentions.flatMap((mention) => absence(subject, mention, complete)),
      ...unscripted.map((provider) => {
        const message = `needs the provider ${configMapKey(provider)}; add the ConfigMap ${PROVIDERS} with -f`;
        return findingAt(rollout, { path, message }, complete ? 'error' : 'warning');
      }),
    ];
    const problems = [
      ...mentions.flatMap((mention) => (workload ? selectorProblems(mention, neighbours, workload) : [])),
      ...(lacking.length > 0 ? [] : await routerProblems(subject, routing, path, workload)),
    ];
    findings.push(...lacking, ...problems.map((problem) => findingAt(rollout, problem)));
  }
  return findings;
}

function twinFindings(subject: Subject, complete: boolean): Finding[] {
  const { rollout, neighbours } = subject;
  const references = workloadsOf(rollout.object);
  const [, twin] = references;
  if (!twin) return [];
  const path = [...strategyPath(rollout.object), 'twin'];
  const [first, second] = references.map((reference) => find<Workload>(neighbours, reference)?.object);
  if (!first || !second) return absence(subject, { ...twin, path }, complete);
  const services = (strategyOf(rollout.object).trafficRoutings ?? []).flatMap((routing) => mentionsOf(routing, path));
  const problems = [
    ...broken([path, labelsThatDiffer(first, second).length === 0, whyAlike(first, second)]),
    ...services.flatMap((mention) => selectorProblems({ ...mention, path }, neighbours, second)),
  ];
  return problems.map((problem) => findingAt(rollout, problem));
}

function mentionsOf(routing: Routing, at: Path): NamedObject[] {
  const { service, canaryService, pingPong } = routing;
  const named = (name: string | undefined, ...path: Path): NamedObject[] => (name ? [{ ...SERVICE, name, path }] : []);
  const mentions = [
    // With ping-pong, `service` is only the name by which the route knows the pair.
    ...named(pingPong ? undefined : service, 'service'),
    ...named(canaryService, 'canaryService'),
    ...named(pingPong?.pingService, 'pingPong', 'pingService'),
    ...named(pingPong?.pongService, 'pingPong', 'pongService'),
    ...routersOf(routing).flatMap((router) => router.objects(routing)),
  ];
  return mentions.map((mention) => ({ ...mention, path: [...at, ...mention.path] }));
}

/** Files with no object of the kind leave it to the cluster. Files with others of that kind have probably misnamed it. */
function absence({ rollout, neighbours }: Subject, mention: NamedObject, required: boolean): Finding[] {
  if (find(neighbours, mention)) return [];
  const names = neighbours
    .filter(({ object }) => object.kind.toLowerCase() === mention.kind.toLowerCase())
    .map(({ object }) => object.metadata.name);
  const likely = nearest(mention.name, names);
  const guess = likely === mention.name ? 'check its apiVersion and kind' : `did you mean ${likely}?`;
  const remedy = likely ? guess : 'add its file with -f';
  const message = `${mention.kind} ${mention.name} is not in these files; ${remedy}`;
  return [findingAt(rollout, { path: mention.path, message }, required || names.length > 0 ? 'error' : 'warning')];
}

function jobFindings(subject: Subject, name: string, path: Path): Finding[] {
  const mention = { ...CRON_JOB, name, path };
  const cronJob = find<{ spec?: { suspend?: boolean } }>(subject.neighbours, mention);
  if (!cronJob || cronJob.object.spec?.suspend) return absence(subject, mention, false);
  return [findingAt(subject.rollout, { path, message: `CronJob ${name} is not suspended; set its spec.suspend` })];
}

function selectorProblems(mention: NamedObject, neighbours: Manifest[], workload: Workload): Problem[] {
  const selector = groupKind(mention) === 'Service' ? find<Service>(neighbours, mention)?.object.spec.selector : {};
  const unpinned = withEntries(selector, { [TEMPLATE_HASH]: undefined, [REVISION_HASH]: undefined }) ?? {};
  const message = whyNotSelected(mention.name, unpinned, workload, workload.spec.template.metadata?.labels ?? {});
  return message ? [{ path: mention.path, message }] : [];
}

/** Has the routers compute each step's route, as the controller does before it touches anything. */
async function routerProblems(subject: Subject, routing: Routing, path: Path, workload?: Workload): Promise<Problem[]> {
  const store = new ManifestStore(subject);
  const rollout = store.rollout;
  const sharedService = strategyOf(rollout).disableGenerateCanaryService;
  const state = { targets: [routing], sharedService, revisionLabel: TEMPLATE_HASH };
  const owner = { ...(workload ?? rollout), metadata: { name: rollout.spec.workloadRef.name, uid: 'workload' } };
  const obstacle = (route?: Route): Promise<string | undefined> =>
    withProviders(subject.providers, store.view(), (cluster) => {
      const context = { cluster, rollout, workload: owner, state };
      return obstacleTo({ ...context, state: { ...state, pongIsLive: pongIsLive(context) } }, route);
    });
  const general = await obstacle();
  if (general) return [{ path, message: general }];
  const problems: Problem[] = [];
  for (const [index, route] of stepsOf(rollout).map(routeOf).entries()) {
    const message = route && (await obstacle(route));
    if (message) problems.push({ path: [...path.slice(0, -2), 'steps', index], message });
  }
  return problems;
}
