/** Running Helm on Sluice's own chart, and reading the records that Helm keeps of a release. */
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { parseAllDocuments } from 'yaml';
import { SECRET } from '../api/cluster.ts';
import type { Api } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import type { HelmRelease } from './installation.ts';

export const SLUICE_RELEASE = 'sluice';
const CHART = fileURLToPath(new URL('../../charts/sluice', import.meta.url));
/** Before this, Helm 3 does not bring a CRD that it adopts up to date. */
const OLDEST_HELM_3 = 19;
/** Without a cluster, Helm assumes a version that the chart may refuse. The installation checks the real one. */
const OLDEST_KUBERNETES = '1.30.0';

export interface Helm {
  render(namespace: string): Promise<KubeObject[]>;
  /** Installs or upgrades, and takes over the objects that exist. It does not wait for the pods. */
  install(namespace: string): Promise<void>;
}

export interface HelmOptions {
  program: string;
  valueFiles: string[];
  settings: string[];
  kubeconfig?: string;
  context?: string;
}

type HelmRecord = KubeObject & { data?: StringMap };

export async function findHelm({ program, valueFiles, settings, kubeconfig, context }: HelmOptions): Promise<Helm> {
  const version = await run(program, ['version', '--short']);
  const [major = 0, minor = 0] = /^v?(\d+)\.(\d+)/.exec(version)?.slice(1).map(Number) ?? [];
  if (major < 3 || (major === 3 && minor < OLDEST_HELM_3)) {
    throw new Error(
      `this needs Helm 3.${OLDEST_HELM_3} or later, and ${program} says "${version}"; name another with --helm`,
    );
  }
  const chartIn = (namespace: string): string[] => [
    SLUICE_RELEASE,
    CHART,
    `--namespace=${namespace}`,
    ...valueFiles.map((file) => `--values=${file}`),
    ...settings.map((setting) => `--set=${setting}`),
  ];
  const cluster = [
    ...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : []),
    ...(context ? [`--kube-context=${context}`] : []),
  ];
  const takingOver = ['--take-ownership', ...(major > 3 ? ['--force-conflicts'] : [])];
  return {
    async render(namespace) {
      const text = await run(program, [
        'template',
        ...chartIn(namespace),
        '--no-hooks',
        `--kube-version=${OLDEST_KUBERNETES}`,
      ]);
      return parseAllDocuments(text).flatMap((document) => (document.toJS() as KubeObject | null) ?? []);
    },
    async install(namespace) {
      await run(program, ['upgrade', '--install', ...chartIn(namespace), ...cluster, ...takingOver]);
    },
  };
}

async function run(program: string, args: string[]): Promise<string> {
  // These would send Helm to another cluster than the one that this command has looked at.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('HELM_KUBE')));
  try {
    return (await promisify(execFile)(program, args, { env, maxBuffer: Infinity })).stdout.trim();
  } catch (error) {
    const { code, stderr } = error as { code?: unknown; stderr?: string };
    if (code === 'ENOENT') throw new Error(`there is no program ${program}; install Helm, or name it with --helm`);
    throw new Error(`helm ${args[0]} failed: ${stderr?.replace(/^Error: /m, '') || messageOf(error)}`);
  }
}

/** One Secret for each revision of a release. */
export function listRecords(
  api: Pick<Api, 'list'>,
  { name, namespace }: Pick<HelmRelease, 'name' | 'namespace'>,
): Promise<HelmRecord[]> {
  return api.list<HelmRecord>(SECRET, { namespace, labelSelector: `owner=helm,name=${name}` });
}

/** Helm refuses to touch a release for which it was killed in the middle of such an operation. */
export function isUnfinished({ metadata }: HelmRecord): boolean {
  return metadata.labels?.status?.startsWith('pending-') === true;
}

/** The chart and the user's values of the newest revision. */
export function describeRecords(records: HelmRecord[]): Pick<HelmRelease, 'chart' | 'values'> {
  const revisionOf = ({ metadata }: HelmRecord): number => Number(metadata.labels?.version);
  const encoded = records.toSorted((a, b) => revisionOf(b) - revisionOf(a))[0]?.data?.release;
  if (!encoded) return {};
  // Helm encodes it once, and the Secret again.
  const zipped = Buffer.from(Buffer.from(encoded, 'base64').toString(), 'base64');
  const { chart, config } = JSON.parse(gunzipSync(zipped).toString());
  return { chart: { name: chart.metadata.name, version: chart.metadata.version }, values: config ?? {} };
}
