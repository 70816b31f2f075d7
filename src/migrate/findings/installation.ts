/** What about Kruise's installation, or the values for Sluice's, would spoil a move. */
import { same } from '../../api/json.ts';
import { CRD_NAME, POLICY, WORKLOAD_TYPE } from '../../api/keys.ts';
import type { Chart } from '../chart.ts';
import { SLUICE_RELEASE } from '../helm.ts';
import { KRUISE_CHART, type Installation, type Requirement, type WebhookConfiguration } from '../installation.ts';
import { inTheWay, worthKnowing, type Finding, type Survey } from '../surroundings.ts';

const VALUES = 'The values';

/** The marks by which a GitOps tool knows its objects. Kruise's chart sets none of them. */
const GITOPS_MARKS = [
  { tool: 'Argo CD', field: 'annotations', key: 'argocd.argoproj.io/tracking-id' },
  { tool: 'Argo CD', field: 'labels', key: 'argocd.argoproj.io/instance' },
  { tool: 'Argo CD', field: 'labels', key: 'app.kubernetes.io/instance' },
  { tool: 'Flux', field: 'labels', key: 'helm.toolkit.fluxcd.io/name' },
  { tool: 'Flux', field: 'labels', key: 'kustomize.toolkit.fluxcd.io/name' },
] as const;
const LETTING_GO = {
  'Argo CD': 'delete its Application with `argocd app delete --cascade=false`',
  Flux: 'suspend its HelmRelease or Kustomization before you delete that',
};

export function installationFindings(kruise: Installation): Finding[] {
  const { mutating, controller } = kruise;
  const open = (mutating.webhooks ?? []).filter(({ failurePolicy }) => failurePolicy === 'Ignore');
  const mounts = controller?.spec.template.spec.containers.flatMap(({ volumeMounts = [] }) => volumeMounts) ?? [];
  const mounted = mounts.find(({ mountPath }) => mountPath.startsWith('/lua_configuration'));
  return [
    ...releaseFindings(kruise),
    ...gitOpsFindings(kruise),
    ...open.map(({ name }) =>
      inTheWay(mutating, `${name} would let changes out unstaged once Kruise stops; set its failurePolicy to Fail`),
    ),
    ...(controller && mounted
      ? [worthKnowing(controller, `Sluice will not run the scripts in ${mounted.mountPath}; put them in lua.providers`)]
      : []),
  ];
}

function releaseFindings({ release }: Installation): Finding[] {
  if (!release || release.chart?.name === KRUISE_CHART) return [];
  const subject = `Helm release ${release.namespace}/${release.name}`;
  if (!release.chart) {
    const message = 'no Secret has its record. If Helm keeps that elsewhere, delete it there';
    return [worthKnowing(subject, `${message}: \`helm uninstall\` would delete every Rollout`)];
  }
  const message =
    `Kruise is a part of its chart ${release.chart.name}, whose next upgrade would bring Kruise back or delete every ` +
    'Rollout; first give Kruise a release of its own, as docs/from-kruise.md describes';
  return [inTheWay(subject, message)];
}

function gitOpsFindings({ controller }: Installation): Finding[] {
  if (!controller) return [];
  return GITOPS_MARKS.filter(({ field, key }) => controller.metadata[field]?.[key]).map(({ tool, field, key }) =>
    inTheWay(
      controller,
      `${tool} seems to manage it, and would bring Kruise back or prune every Rollout; ${LETTING_GO[tool]}, ` +
        `and then remove ${key} from this Deployment's ${field}`,
    ),
  );
}

/** These hold for any run that installs the chart, also one that finishes an earlier run. */
export function valueFindings({ namespace, mutating, controller }: Installation, chart: Chart): Finding[] {
  const repositoryOf = (image: string): string => image.replace(/(:[^/@]*)?(@.*)?$/, '');
  const images = controller?.spec.template.spec.containers.map(({ image }) => repositoryOf(image)) ?? [];
  const [ofKruise, ofSluice] = [requirementsOf(mutating), requirementsOf(chart.mutating)];
  const lacking = (these: Requirement[], inThose: Requirement[]): string =>
    [...new Set(these.filter((each) => !inThose.some((other) => same(each, other))).map(({ key }) => key))].join(', ');
  const [narrowed, widened] = [lacking(ofSluice, ofKruise), lacking(ofKruise, ofSluice)];
  const findings = [
    chart.controller.metadata.namespace !== namespace &&
      inTheWay(VALUES, `Sluice goes where Kruise and your scripts are, in ${namespace}; remove installation.namespace`),
    !chart.objects.some(({ metadata }) => metadata.name === CRD_NAME) &&
      inTheWay(VALUES, 'Sluice must take the CRDs over from Kruise; remove crd.install'),
    images.includes(repositoryOf(chart.image)) &&
      inTheWay(VALUES, `${chart.image} is Kruise's image; set image.repository and image.tag to Sluice's`),
    narrowed &&
      inTheWay(
        VALUES,
        `rollout.webhook.objectSelector goes by ${narrowed} where Kruise's does not, so changes that are held now ` +
          'could go out unstaged; use the same selector for the move',
      ),
    widened &&
      worthKnowing(
        VALUES,
        `Kruise holds only the workloads that it selects by ${widened}, and Sluice will hold all that have a ` +
          'Rollout; to keep that limit, set rollout.webhook.objectSelector',
      ),
  ];
  return findings.filter((finding) => typeof finding === 'object');
}

/** Those that the user has added to the chart's own. */
function requirementsOf(configuration: WebhookConfiguration | undefined): Requirement[] {
  const all = (configuration?.webhooks ?? []).flatMap(({ objectSelector }) => objectSelector?.matchExpressions ?? []);
  return all
    .filter(({ key }) => ![WORKLOAD_TYPE, 'control-plane', POLICY].includes(key))
    .map(({ key, operator, values = [] }) => ({ key, operator, values: values.map(String).sort() }));
}

export function unwatchedFindings({ watchNamespaces }: Chart, namespaces: string[]): Finding[] {
  return namespaces
    .filter((each) => watchNamespaces.length > 0 && !watchNamespaces.includes(each))
    .map((each) => inTheWay(VALUES, `nothing would stage the changes in namespace ${each}; add it to watchNamespaces`));
}

/** Helm would take these from a release that goes on, and that could change or delete them at any time. */
export function ownerFindings(kruise: Installation, { adopted }: Survey): Finding[] {
  const known = [`${kruise.release?.namespace}/${kruise.release?.name}`, `${kruise.namespace}/${SLUICE_RELEASE}`];
  return adopted.flatMap(({ object, release }) => {
    const owner = `${release?.namespace}/${release?.name}`;
    if (!release?.chart || known.includes(owner)) return [];
    const remedy = 'annotate it with helm.sh/resource-policy=keep, upgrade that release without it, and then remove';
    return [
      inTheWay(object, `it belongs to the Helm release ${owner}; ${remedy} its annotation meta.helm.sh/release-name`),
    ];
  });
}

/** Whether the cluster has every kind that the chart makes. */
export function unservedFindings({ objects }: Chart, { unserved }: Survey): Finding[] {
  const kinds = new Set(objects.map(({ kind }) => kind).filter((kind) => unserved.some((each) => each.kind === kind)));
  return [...kinds].map((kind) => {
    const remedy = kind.startsWith('ValidatingAdmission') ? 'Sluice needs Kubernetes 1.30' : 'install its CRD first';
    return inTheWay('The cluster', `it has no kind ${kind}, which the chart makes; ${remedy}`);
  });
}
