/** Whether Sluice can reach the objects that Rollouts name, and steers them with the scripts that Kruise used. */
import { PROVIDERS } from '../../api/keys.ts';
import { groupKind } from '../../api/rollout.ts';
import type { ProviderRef } from '../../api/script.ts';
import type { ObjectRef, StringMap } from '../../kube/objects.ts';
import { configMapKey, findScript } from '../../lua/providers.ts';
import { AWS_ALB } from '../../traffic/ingress.ts';
import { routersOf } from '../../traffic/routers.ts';
import { maySteer, type Chart } from '../chart.ts';
import { storedKind } from '../installation.ts';
import { findObject, inTheWay, referencesOf, routingsOf, worthKnowing } from '../surroundings.ts';
import type { Finding, Owner, Survey } from '../surroundings.ts';

/** For these kinds Kruise runs the script in its image, whatever the ConfigMap has. */
const BUNDLED_IN_KRUISE = ['VirtualService', 'DestinationRule'].map((kind) =>
  configMapKey({ apiVersion: 'networking.istio.io/v1', kind }),
);

/** The scripts as they will be once the chart has added its own. */
export function scriptsAfterwards(survey: Survey, chart: Chart): StringMap {
  return { ...survey.scripts?.data, ...chart.scripts };
}

export function scriptFindings(survey: Survey, chart: Chart): Finding[] {
  const { scripts, rollouts, trafficRoutings } = survey;
  if (!scripts) return [];
  const has = (key: string): boolean => Boolean(scripts.data?.[key]?.trim());
  const used = [...rollouts, ...trafficRoutings].flatMap(providersOf).map(configMapKey);
  // A script that the values repeat is one that the user wants now.
  const woken = BUNDLED_IN_KRUISE.filter((key) => has(key) && chart.scripts[key] === undefined).map((key) => {
    const message = `Kruise ignores ${key}, and Sluice would run it; remove the key, or give it in lua.providers to use it`;
    return used.includes(key) ? inTheWay(scripts, message) : worthKnowing(scripts, message);
  });
  const ownAlb = configMapKey({ classType: AWS_ALB });
  const kept = `${ownAlb} goes on steering your ALBs; remove the key between releases to use Sluice's own router`;
  return [...woken, ...unlistedFindings(scripts, chart), ...(has(ownAlb) ? [worthKnowing(scripts, kept)] : [])];
}

/** With any script in the values, the whole ConfigMap becomes a part of Sluice's release. */
function unlistedFindings(scripts: NonNullable<Survey['scripts']>, chart: Chart): Finding[] {
  const unlisted = Object.keys(scripts.data ?? {}).filter((key) => chart.scripts[key] === undefined);
  if (Object.keys(chart.scripts).length === 0 || unlisted.length === 0) return [];
  const message =
    `with lua.providers Helm would own it, and could delete it along with ${unlisted.join(', ')}, which the values ` +
    'lack; give every script in lua.providers, or none';
  return [inTheWay(scripts, message)];
}

/** With any of these, a release cannot be rehearsed. */
export function reachFindings(owner: Owner, survey: Survey, chart: Chart): Finding[] {
  const scripts = scriptsAfterwards(survey, chart);
  const unscripted = providersOf(owner).filter((provider) => !findScript(provider, scripts));
  return [
    ...referencesOf(owner).flatMap((ref) => absence(owner, ref, survey)),
    ...unscripted.map((provider) =>
      inTheWay(owner, `it needs the script ${configMapKey(provider)}; add that to ${PROVIDERS}`),
    ),
    ...routingsOf(owner)
      .flatMap(({ customNetworkRefs = [] }) => customNetworkRefs)
      .flatMap((ref) => {
        const crd = survey.crds.find((each) => groupKind(storedKind(each)) === groupKind(ref));
        if (!crd || maySteer(chart, crd.spec.group, crd.spec.names.plural)) return [];
        const rights = `get, list, watch and patch on ${crd.metadata.name}`;
        return [
          inTheWay(owner, `Sluice could not steer ${ref.kind} ${ref.name}; give it ${rights} in rbac.extraRules`),
        ];
      }),
  ];
}

function absence(owner: Owner, ref: ObjectRef, survey: Survey): Finding[] {
  const isUnserved = survey.unserved.some(({ apiVersion, kind }) => apiVersion === ref.apiVersion && kind === ref.kind);
  const crd = survey.crds.find((each) => groupKind(storedKind(each)) === groupKind(ref));
  if (isUnserved && crd) {
    const versions = `Sluice reads ${ref.kind} ${ref.name} as ${ref.apiVersion}, which the cluster does not serve`;
    return [inTheWay(owner, `${versions}; upgrade the CRD ${crd.metadata.name}`)];
  }
  // Kruise waits for it too, so the move breaks nothing.
  return findObject(survey, ref) ? [] : [worthKnowing(owner, `${ref.kind} ${ref.name} does not exist`)];
}

function providersOf(owner: Owner): ProviderRef[] {
  return routingsOf(owner)
    .flatMap((routing) => routersOf(routing).flatMap((router) => router.objects(routing)))
    .flatMap(({ provider }) => provider ?? []);
}
