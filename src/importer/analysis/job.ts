/** A Job metric as a suspended CronJob, from which a `job` check makes its Job. */
import { CRON_JOB } from '../../api/cluster.ts';
import { digest, same } from '../../api/json.ts';
import { filled, whyUnfilled, type Arguments } from './arguments.ts';
import { withWorkloadName } from './names.ts';
import type { ProviderContext } from './query.ts';
import type { Providers } from './template.ts';

/** Kubernetes adds 11 characters for the name of each Job. */
const LONGEST_NAME = 52;
const DEADLINE_SECONDS = 600;
/** It must have one, although it never runs. */
const SCHEDULE = '0 0 1 1 *';

type Job = Providers['job'];
type Container = Job['spec']['template']['spec']['containers'][number];

/** Gives the name of the CronJob. */
export function importJob(written: Job, checkName: string, context: ProviderContext): string | undefined {
  const { rollout, report, made, args, at } = context;
  const { name: rolloutName, namespace } = rollout.metadata;
  const job = structuredClone(written);
  const pod = job.spec.template.spec;
  const imported = (container: Container): Container => withWorkloadName(withEnvironment(container, args), rollout);
  pod.containers = pod.containers.map(imported);
  pod.initContainers = pod.initContainers?.map(imported);
  const unfilled = whyUnfilled(job, args);
  if (unfilled) return report.lacks(at, unfilled);
  if (job.spec.activeDeadlineSeconds === undefined) {
    report.differs(
      at,
      `Sluice gives the Job ${DEADLINE_SECONDS} s; if it needs more, set its activeDeadlineSeconds and the Rollout's progressDeadlineSeconds`,
    );
  }

  const { labels, annotations } = job.metadata ?? {};
  const metadata = (labels ?? annotations) ? { labels, annotations } : undefined;
  const spec = { suspend: true, schedule: SCHEDULE, jobTemplate: { metadata, spec: job.spec } };
  const twin = made.find((object) => same(object, { ...CRON_JOB, metadata: object.metadata, spec }));
  if (twin) return twin.metadata.name;
  const plain = `${rolloutName}-${checkName}`;
  const fits = plain.length <= LONGEST_NAME && !made.some(({ metadata: { name } }) => name === plain);
  const name = fits ? plain : `${plain.slice(0, LONGEST_NAME - 7).replace(/[-.]+$/, '')}-${digest([plain, spec], 6)}`;
  const cronJob = { ...CRON_JOB, metadata: { name, namespace }, spec };
  made.push(cronJob);
  return name;
}

/** The kubelet expands $(NAME) in these three fields, and Sluice gives a Job its variables as SLUICE_NAME. */
function withEnvironment(container: Container, args: Arguments): Container {
  const fromSecrets = new Map<string, object>();
  const expandable = { command: container.command, args: container.args, env: container.env };
  const expanded = filled(expandable, args, ({ variable, secret }, argument) => {
    if (variable) return `$(SLUICE_${variable.replace(/[A-Z]/g, '_$&').toUpperCase()})`;
    if (!secret) return undefined;
    const name = `ARG_${argument.replace(/\W/g, '_').toUpperCase()}`;
    fromSecrets.set(name, { secretKeyRef: { name: secret.secretName, key: secret.key } });
    return `$(${name})`;
  });
  // A variable can refer only to those before it.
  const env = [...[...fromSecrets].map(([name, valueFrom]) => ({ name, valueFrom })), ...(expanded.env ?? [])];
  return { ...container, ...expanded, env: env.length > 0 ? env : undefined };
}
