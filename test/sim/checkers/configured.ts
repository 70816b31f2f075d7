// Configured: a pod runs with its own revision's configuration, and the user's own object is never touched.
import { SLUICE } from '../cluster/admission.ts';
import { copyNameOf, equal, isAlive, isBroken, versionOf } from '../cluster/objects.ts';
import { SETTINGS } from '../manifests.ts';
import { isActive, positionOf } from '../status.ts';

const mountedBy = (pod) => pod.spec.volumes?.[0].configMap.name;

export const lacksSettings = (pod) => copyNameOf(pod) !== undefined && mountedBy(pod) === SETTINGS;

export function checkConfigured(sim) {
  const { server, setup, admission } = sim;
  if (!setup.staged) return;
  /** By the name that a template has for it: what a copy held when it was first made. */
  const contents = new Map();
  const written = [];
  /** From when the user takes the Rollout away, until a new one has taken up the copies again. */
  const isGivenUp = (name) => {
    const copy = server.get('ConfigMap', name);
    return sim.user.left && (!copy || copy.metadata.annotations['sluice.dev/retired'] !== undefined);
  };

  server.watch('ConfigMap', (after, before, actor) => {
    const { name } = (after ?? before).metadata;
    if (name === SETTINGS && actor === SLUICE) sim.fail('Configured', "Sluice wrote to the user's own ConfigMap");
    else if (name === SETTINGS && after) written.push(after.data);
    else if (after) judgeCopy(name, after);
    else if (
      actor === SLUICE &&
      server.list('Pod').some((pod) => isAlive(pod) && !server.isGarbage(pod) && mountedBy(pod) === name)
    ) {
      sim.fail('Configured', `Sluice deleted ${name}, which a pod has mounted`);
    }
  });

  server.watch('Pod', (pod, before) => {
    if (!pod || before || hasOwnContents(pod) || sim.operator.busy) return;
    if (!sim.excuse({ 'made while Sluice was down': admission.isDown })) sim.fail('Configured', describe(pod));
  });

  sim.onRest(() => {
    const { status, rollout } = sim;
    const pod = server.list('Pod').find((each) => isAlive(each) && !hasOwnContents(each));
    if (!pod || !isActive(rollout)) return;
    // Only a pod that cannot be replaced without harm may stay, and the status must name it.
    const isStableBesideRelease = positionOf(status) !== 'rest' && versionOf(pod) !== versionOf(sim.workload);
    const mayStay = isStableBesideRelease || sim.replicas === 1 || Object.keys(sim.pods()).some(isBroken);
    if (!mayStay || !status.message.includes('lacks the configuration'))
      sim.fail('Configured', `at rest, ${describe(pod)}`);
  });

  function judgeCopy(name, { data, immutable }) {
    if (!contents.has(name)) contents.set(name, data);
    const isFaithful = immutable && equal(contents.get(name), data) && written.some((each) => equal(each, data));
    if (!isFaithful) sim.fail('Configured', `${name} holds ${JSON.stringify(data)}`);
  }

  /** The user's own object will not do, even while it is the same: a mounted file follows the next edit. */
  function hasOwnContents(pod) {
    const name = copyNameOf(pod);
    if (name === undefined) return mountedBy(pod) === SETTINGS;
    return isGivenUp(name) || (mountedBy(pod) === name && server.get('ConfigMap', name) !== undefined);
  }

  function describe(pod) {
    return `pod ${pod.metadata.name} of ${versionOf(pod)} reads ${mountedBy(pod)}`;
  }
}

/** What the pods read once all is over. */
export function settingsOfPods({ server }) {
  return server.list('Pod').map((pod) => server.get('ConfigMap', mountedBy(pod))?.data.level);
}
