/** One Rollout, as the terminal and the dashboard show it and `-o json` prints it. */
import type { CheckStatus } from '../api/checks.ts';
import { viewOfPolicy, withPolicy, type PolicyView } from '../api/inheritance.ts';
import { storedPolicy } from '../api/policy.ts';
import { parseQuantity } from '../api/quantity.ts';
import { RELEASE_VERBS, whyNot, type ReleaseVerb } from '../api/requests.ts';
import { openRelease, routeOf, stepsOf, workloadInView, type Rollout } from '../api/rollout.ts';
import { parseShare } from '../api/share.ts';
import type { ConfigChange, StoredRelease, Summary } from '../api/status.ts';
import { countReady } from '../workloads/pods.ts';
import { imagesOf } from '../workloads/workload.ts';
import { containersOf, findRollout, inspectWorkload, wayBackTo } from './inspect.ts';
import type { Container, Numbered, WayBack } from './inspect.ts';
import type { Reader } from './live.ts';
import { overviewOf, type Overview } from './overview.ts';

export interface RevisionView extends Pick<Numbered, 'number' | 'label' | 'digest' | 'role'> {
  /** It has the template that is on the workload now. */
  current: boolean;
  /** What `undo` to it would do. */
  wayBack: WayBack;
  images: string[];
  pods: { name: string; ready: boolean; broken: boolean; state: string }[];
}

export interface CheckView extends Pick<CheckStatus, 'name' | 'value' | 'message' | 'recent'> {
  state: CheckStatus['state'] | 'Idle';
  min?: number;
  max?: number;
}

export interface View extends Overview {
  /** Identifies the step on screen, so that an action cannot reach a later one. */
  turn: number;
  /** The digest of the workload's template. */
  template?: string;
  verbs: ReleaseVerb[];
  paused: boolean;
  policy?: PolicyView;
  /** The candidate's percentage of requests. Without a router it follows the ready pods. */
  traffic?: { wanted?: number; actual: number; routed: boolean };
  containers: Container[];
  /** The staged objects and keys in which the running release differs from stable. */
  configChanges?: ConfigChange[];
  revisions: RevisionView[];
  checks: CheckView[];
  history: Summary[];
}

export function viewOf(reader: Reader, name: string): View {
  const stored = findRollout(reader, name);
  const [rollout, policy] = [withPolicy(stored), storedPolicy(stored)];
  const { spec, status } = rollout;
  const { workload, digest: latest, revisions = [] } = inspectWorkload(reader, rollout) ?? {};
  return {
    ...overviewOf(reader, rollout),
    // Of two StatefulSets, a list counts the live one's pods, and this view has those of the one that is being released.
    workload: `${spec.workloadRef.kind}/${workloadInView(rollout).name}`,
    turn: status?.release?.turn ?? 0,
    template: latest,
    verbs: RELEASE_VERBS.filter((verb) => !whyNot(verb, rollout)),
    policy: policy && viewOfPolicy(stored, policy),
    paused: spec.strategy.paused ?? false,
    traffic: trafficOf(rollout, revisions),
    containers: containersOf(workload?.spec.template).map(({ name, image }) => ({ name, image })),
    configChanges: openRelease(rollout)?.configChanges,
    revisions: revisions.map(({ number, label, digest, role, template, pods }) => ({
      number,
      label,
      digest,
      role,
      current: digest === latest,
      wayBack: wayBackTo(rollout, { role, digest }),
      images: imagesOf(template),
      pods: pods.map(({ name, ready, broken, state }) => ({ name, ready, broken, state: ready ? 'Ready' : state })),
    })),
    checks: (spec.checks ?? []).map(({ name, prometheus, metric = prometheus }) => {
      const { state, value, message, recent } = status?.checks?.find((check) => check.name === name) ?? {};
      // Only the controller knows the bounds of a template, and it notes them in the timeline.
      const noted = status?.timelines?.[0]?.checks?.find((trace) => trace.name === name);
      const bounds = metric ? [metric.min, metric.max] : [noted?.min, noted?.max];
      const [min, max] = bounds.map((n) => (n === undefined ? n : parseQuantity(n)));
      return { name, state: state ?? 'Idle', value, message, recent, min, max };
    }),
    history: status?.history ?? [],
  };
}

function trafficOf(rollout: Rollout, revisions: Numbered[]): View['traffic'] {
  const release = openRelease(rollout);
  if (!release) return undefined;
  const { routing, traffic, twins } = rollout.status ?? {};
  if (twins) return { actual: twins.live === release.twin ? 100 : 0, routed: true };
  const candidate = revisions.find(({ role }) => role === 'candidate');
  const selected = revisions.filter(({ label }) => !routing?.pin || label === routing.pin);
  const ready = countReady(selected.flatMap(({ pods }) => pods));
  const byPods =
    candidate && selected.includes(candidate) && ready > 0 ? (100 * countReady(candidate.pods)) / ready : 0;
  return {
    wanted: wantedShare(rollout, release),
    actual: traffic === undefined ? Math.round(byPods) : parseShare(traffic),
    routed: traffic !== undefined || routing?.pin !== undefined,
  };
}

function wantedShare(rollout: Rollout, { stage, step, style }: StoredRelease): number | undefined {
  if (['Promoting', 'Rolling', 'Leaving'].includes(stage)) return 100;
  if (stage !== 'Stepping' && stage !== 'SteppingBack') return 0;
  if (!rollout.status?.routing) return undefined;
  const current = stepsOf(rollout)[step - 1];
  const route = current && routeOf(current);
  return route || style === 'BlueGreen' ? (route?.weight ?? 0) : undefined;
}
