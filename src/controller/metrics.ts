/** Metrics about releases. Those of one Rollout are made afresh at each scrape, so they go when it goes. */
import { X509Certificate } from 'node:crypto';
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { awaitsApproval, stallOf, type Rollout } from '../api/rollout.ts';
import { OUTCOMES } from '../api/status.ts';

export interface Metrics {
  releases: Counter<'outcome'>;
  passSeconds: Histogram;
  failedPasses: Counter;
}

/** What a scrape needs of a Rollout. Reading the whole of 10,000 would hold admission up each time. */
export interface PhaseRow {
  namespace: string;
  rollout: string;
  phase: string;
  stall: string | undefined;
  step: number | undefined;
  trafficRatio: number | undefined;
  awaitsApprovalSinceMs: number | undefined;
}

interface Replica {
  /** The namespace that Sluice runs in. Alerts tell installations apart by it, whatever labels a scrape adds. */
  installation: string;
  phaseRows(): Iterable<PhaseRow>;
  queueDepth(): number;
}

export function phaseRowOf({ metadata, status }: Rollout): PhaseRow {
  const { phase = 'Initial', currentStepIndex = 0, traffic, canaryStatus } = status ?? {};
  const stepChangedAt = canaryStatus?.lastUpdateTime;
  return {
    namespace: metadata.namespace ?? '',
    rollout: metadata.name,
    phase,
    stall: stallOf(status),
    step: phase === 'Progressing' ? currentStepIndex : undefined,
    trafficRatio: traffic === undefined ? undefined : Number.parseFloat(traffic) / 100,
    awaitsApprovalSinceMs: awaitsApproval(status) && stepChangedAt ? Date.parse(stepChangedAt) : undefined,
  };
}

export function registerMetrics(registry: Registry, replica: Replica): Metrics {
  const registers = [registry];
  registerRolloutMetrics(registry, replica);
  const depth: Gauge = new Gauge({
    name: 'sluice_queue_depth',
    help: 'Workloads that wait for a pass.',
    registers,
    collect: () => depth.set(replica.queueDepth()),
  });
  const releases = new Counter({
    name: 'sluice_releases_total',
    help: 'Releases that have ended.',
    labelNames: ['outcome'],
    registers,
  });
  // Prometheus sees no increase in a series that starts at 1, so an alert would miss the first abort.
  for (const outcome of OUTCOMES) releases.inc({ outcome }, 0);
  return {
    releases,
    passSeconds: new Histogram({
      name: 'sluice_pass_seconds',
      help: 'Time to plan for one workload and make the writes.',
      buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5],
      registers,
    }),
    failedPasses: new Counter({
      name: 'sluice_failed_passes_total',
      help: 'Passes that ended in an error.',
      registers,
    }),
  };
}

function registerRolloutMetrics(registry: Registry, replica: Replica): void {
  const { installation } = replica;
  const gauge = (name: string, help: string, ...labels: string[]): Gauge =>
    new Gauge({ name, help, labelNames: ['namespace', 'rollout', ...labels], registers: [] });
  const step = gauge('sluice_rollout_step', 'The step of each running release.');
  const traffic = gauge('sluice_rollout_traffic_ratio', 'The share of requests that a route gives the candidate.');
  const stalled = gauge('sluice_rollout_stalled', '1 while a Rollout needs a person.', 'installation', 'reason');
  const approval = gauge(
    'sluice_rollout_approval_asked_timestamp_seconds',
    'Since when a release has stood at the step that waits for approval.',
    'installation',
  );
  const filledByPhase = [step, traffic, stalled, approval];
  const phase: Gauge = new Gauge({
    name: 'sluice_rollout_phase',
    help: '1 for the phase that each Rollout is in.',
    labelNames: ['namespace', 'rollout', 'phase', 'stalled'],
    registers: [registry],
    collect() {
      for (const each of [phase, ...filledByPhase]) each.reset();
      for (const row of replica.phaseRows()) {
        const labels = { namespace: row.namespace, rollout: row.rollout };
        phase.set({ ...labels, phase: row.phase, stalled: String(row.stall !== undefined) }, 1);
        if (row.step !== undefined) step.set(labels, row.step);
        if (row.trafficRatio !== undefined) traffic.set(labels, row.trafficRatio);
        if (row.stall !== undefined) stalled.set({ ...labels, installation, reason: row.stall }, 1);
        if (row.awaitsApprovalSinceMs !== undefined)
          approval.set({ ...labels, installation }, row.awaitsApprovalSinceMs / 1000);
      }
    },
  });
  // After the gauge that fills them.
  for (const each of filledByPhase) registry.registerMetric(each);
}

/** Gives the function that is told of each certificate, in PEM, that this replica begins to serve. */
export function registerInstallationMetrics(registry: Registry, installation: string): (certificate: string) => void {
  const gauge = (name: string, help: string): Gauge =>
    new Gauge({ name, help, labelNames: ['installation'], registers: [registry] });
  gauge('sluice_installation_info', '1, with the namespace that this replica runs in.').set({ installation }, 1);
  const start = gauge('sluice_certificate_start_timestamp_seconds', 'Since when the served certificate is valid.');
  const end = gauge('sluice_certificate_end_timestamp_seconds', 'Until when the served certificate is valid.');
  return (certificate) => {
    const { validFrom, validTo } = new X509Certificate(certificate);
    start.set({ installation }, Date.parse(validFrom) / 1000);
    end.set({ installation }, Date.parse(validTo) / 1000);
  };
}
