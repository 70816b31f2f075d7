/** What Sluice's chart comes to with the user's values. */
import { POD } from '../api/cluster.ts';
import { PROVIDERS } from '../api/keys.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import type { Controller, WebhookConfiguration } from './installation.ts';

const WATCH_FLAG = '--watch-namespaces=';
const PLACEMENT = [
  'securityContext',
  'imagePullSecrets',
  'priorityClassName',
  'nodeSelector',
  'tolerations',
  'affinity',
];
const RUNNING = ['name', 'image', 'imagePullPolicy', 'resources', 'securityContext'];

interface Role extends KubeObject {
  rules?: { apiGroups?: string[]; resources?: string[]; verbs: string[]; resourceNames?: string[] }[];
}

export interface Chart {
  objects: KubeObject[];
  controller: Controller;
  image: string;
  /** Empty means all. */
  watchNamespaces: string[];
  scripts: StringMap;
  mutating?: WebhookConfiguration;
}

export function readChart(objects: KubeObject[]): Chart {
  const ofKind = <T extends KubeObject>(kind: string): T[] => objects.filter((each) => each.kind === kind) as T[];
  const [controller] = ofKind<Controller>('Deployment');
  const [container] = controller?.spec.template.spec.containers ?? [];
  if (!controller || !container) throw new Error('Helm made no Deployment of the chart; check --helm');
  const watched = container.args?.find((arg) => arg.startsWith(WATCH_FLAG));
  const maps = ofKind<KubeObject & { data?: StringMap }>('ConfigMap');
  return {
    objects,
    controller,
    image: container.image,
    watchNamespaces: watched?.slice(WATCH_FLAG.length).split(',') ?? [],
    scripts: maps.find(({ metadata }) => metadata.name === PROVIDERS)?.data ?? {},
    mutating: ofKind<WebhookConfiguration>('MutatingWebhookConfiguration')[0],
  };
}

/** Whether the controller gets the rights that steering such objects takes. */
export function maySteer({ objects }: Chart, group: string, resource: string): boolean {
  const has = (list: string[] | undefined, item: string): boolean => [item, '*'].some((each) => list?.includes(each));
  const rules = (objects as Role[])
    .filter(({ metadata }) => metadata.name.endsWith(':releases'))
    .flatMap((role) => role.rules ?? [])
    .filter((rule) => has(rule.apiGroups, group) && has(rule.resources, resource) && !rule.resourceNames);
  return ['get', 'list', 'watch', 'patch'].every((verb) => rules.some(({ verbs }) => has(verbs, verb)));
}

/** A pod that is placed and pulled as the controller's are, and only prints its version. No Service selects it. */
export function trialPod({ controller }: Chart): KubeObject & { spec: object } {
  const only = (object: object, keys: string[]): object =>
    Object.fromEntries(Object.entries(object).filter(([key]) => keys.includes(key)));
  const { spec } = controller.spec.template;
  return {
    ...POD,
    metadata: { name: 'sluice-image-trial', namespace: controller.metadata.namespace },
    spec: {
      ...only(spec, PLACEMENT),
      restartPolicy: 'Never',
      automountServiceAccountToken: false,
      containers: spec.containers.map((container) => ({ ...only(container, RUNNING), args: ['--version'] })),
    },
  };
}
