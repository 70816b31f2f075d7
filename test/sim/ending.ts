// What must hold once faults have stopped: the release comes to rest, can be brought to an end, and leaves nothing.
import { DESIRED } from './cluster/deployments.ts';
import { equal, isBroken, isServing, scaled, versionOf } from './cluster/objects.ts';
import { candidateOf, isBound, isHeld, stagesOf } from './promises.ts';
import { waitsForApproval } from './user.ts';

/** Lets every timer run out, and checks what holds at any rest. */
export async function settle(sim) {
  const { sluice, promises } = sim;
  sluice.conflicts = 0;
  await sim.rest(Infinity);
  if (isWedged(sim)) {
    await sim.user.scale(sim.replicas + 1);
    await sim.rest(Infinity);
  }
  // A pass that finds work to do now was owed to some event, and was never made.
  const { writes } = sluice;
  sluice.process.wake();
  await sim.rest(Infinity);
  sim.require(sluice.writes === writes, 'Rest', () => 'a pass with no cause made a write');
  const [failure] = promises.failures();
  sim.require(!failure, 'No lost request', () => `at rest, requests go to the empty Service ${failure.service}`);
  if (waitsForApproval(sim.rollout)) requireStep(sim);
  if (sim.status?.phase === 'Aborted') requireAborted(sim);
  if (sim.status?.phase === 'Progressing' && !waitsForApproval(sim.rollout)) requireCause(sim);
}

/** Scaled at the wrong moment of its own update, Kubernetes takes every later sync for a scaling until the next one. */
function isWedged({ server, workload, replicas }) {
  const [sole, ...others] = server.list('ReplicaSet').filter((set) => set.spec.replicas > 0);
  if (!sole || others.length > 0 || workload.spec.paused || versionOf(sole) === versionOf(workload)) return false;
  const desired = Number(sole.metadata.annotations?.[DESIRED] ?? replicas);
  return sole.spec.replicas === replicas && desired !== replicas;
}

/** A step that waits for approval has its pods, no more, and its share of requests. */
function requireStep(sim) {
  const { setup, replicas, status, workload, routers } = sim;
  // A broken stable revision cannot take pods or requests back.
  if ([...sim.promises.free].some(isBroken)) return;
  const step = stagesOf(sim.rollout).steps[status.currentStepIndex - 1];
  const most = setup.limits === 'Recreate' ? 0 : Math.min(scaled(step.replicas, replicas), replicas);
  const count = sim.pods(isServing)[versionOf(workload)] ?? 0;
  // Fewer: a percentage leaves one stable pod, and pods beside stable do not follow a scale-up.
  const least = setup.style === 'partition' ? Math.min(most, replicas - 1) : Math.min(most, 1);
  // Only a Deployment can always take candidates back.
  const fits = count >= least && (count <= most || setup.kind !== 'Deployment');
  sim.require(fits, 'Bounded', () => `the step waits with ${count} pods, and asks for ${most}`);
  if (step.traffic === undefined || most === 0) return;
  // A stable revision that has gone cannot take requests back from the candidate.
  const running = Object.keys(sim.pods());
  const standsIn = setup.kind !== 'Deployment' && running.length > 1 && !running.includes(sim.promises.stable);
  const weight = Number.parseInt(step.traffic);
  for (const { type, backends } of routers.filter((router) => router.type !== 'service')) {
    const matches = backends.length === 2 && (standsIn ? backends[1].share >= weight : backends[1].share === weight);
    sim.require(matches, 'Bounded', () => `${type} has ${JSON.stringify(backends)} at a step of ${step.traffic}`);
  }
}

function requireAborted(sim) {
  const { user, setup, status, promises } = sim;
  const asked = user.aborted || setup.progressDeadlineSeconds !== undefined;
  sim.require(asked, 'Held', () => `nobody asked for this abort: ${status.message}`);
  // Pods that serve are not exchanged for stable ones that cannot start.
  if ([...promises.free].some(isBroken)) return;
  // If the aborted template is applied again, a DaemonSet's pods that were made from it cannot be taken back.
  const versions = Object.keys(sim.pods()).filter((v) => setup.kind !== 'DaemonSet' || !promises.excused.has(v));
  const back = versions.every((version) => promises.free.has(version)) && versions.length <= 1;
  sim.require(back, 'Reversible', () => `an abort rests with pods of ${versions.join(' and ')}`);
}

/** Anything else that waits for ever must be due to a broken pod, to no pods, or to the user, and must say so. */
function requireCause(sim) {
  const { message } = sim.status;
  const broken = Object.keys(sim.pods()).some(isBroken) && /pod \S+: \w+BackOff/.test(message);
  const empty = sim.replicas === 0 && message.includes('scaled to 0');
  const paused = sim.user.left && message.includes('resume it');
  const forgotten = message.includes('is no longer kept') && lacksRevision(sim);
  sim.require(broken || empty || paused || forgotten, 'Explained', () => `it waits for ever: ${message}`);
}

/** A retry needs a revision that Kubernetes may never have made, and a late abort one that it may have trimmed. */
function lacksRevision({ server, status: { release }, promises, workload }) {
  const revisions = [...server.list('ReplicaSet'), ...server.list('ControllerRevision').map(({ data }) => data)];
  const kept = revisions.map(versionOf);
  if (release.stage === 'Starting') return !kept.includes(candidateOf(release));
  return !isHeld(workload) && workload.spec.revisionHistoryLimit === 0 && !kept.includes(promises.stable);
}

/** Brings a release to its end: by the stable template and no approval, or else by a good one and every approval. */
export async function conclude(sim, preferred) {
  const { user, promises } = sim;
  await settle(sim);
  if (sim.replicas === 0) {
    await user.scale(2);
    await settle(sim);
  }
  const reversible = promises.free.size <= 2 && ![...promises.free].some(isBroken) && !user.left;
  if (preferred === 'revert' && reversible && sim.status.release?.stage !== 'Rolling' && promises.free.size === 1) {
    user.eager = false;
    await user.revert();
  } else {
    await user.approveAll();
    await settle(sim);
    const running = versionOf(sim.workload);
    if (isBroken(running) || sim.status?.release?.stage.startsWith('Abort') || running !== versionOf(user.workload))
      await user.newImage();
    // An aborted template that outlived its Rollout is held by fields that are now the user's.
    if (user.left) await user.replace();
    await settle(sim);
    // Left to itself, a StatefulSet waits for ever on a broken pod.
    while (sim.setup.kind === 'StatefulSet' && user.left && !isHeld(sim.workload) && brokenPods(sim).length > 0) {
      for (const pod of brokenPods(sim)) sim.server.remove(pod, 'fault');
      await settle(sim);
    }
    // OrderedReady waits for broken stable pods below the partition, and the message gives this way out.
    if (sim.status?.message.includes('promote-full replaces it')) {
      await user.ask('retry');
      await sim.rest();
      await user.ask('promote-full');
    }
  }
  await settle(sim);
  // An abort that wrote the stable template back stays open, in case the other returns.
  if (sim.status?.release?.stage === 'Aborted' && sim.status.release.wroteBack) {
    await user.ask('abort');
    await settle(sim);
  }
  requireRestored(sim);
}

const brokenPods = ({ server }) => server.list('Pod').filter((pod) => isBroken(versionOf(pod)));

export function requireRestored(sim) {
  const { user, server, rollout, workload, setup } = sim;
  const require = (holds, describe) => sim.require(holds, 'Restored', describe);
  const pods = { [versionOf(user.workload)]: sim.replicas };
  const done = equal(sim.pods(), pods) && equal(sim.pods(isServing), pods);
  require(done, () => `it ends with ${JSON.stringify(sim.pods())}: ${sim.status?.message}`);
  const phase = user.rollout.spec.disabled ? 'Disabled' : 'Healthy';
  require(!rollout || rollout.status.phase === phase, () =>
    `it ends as ${rollout.status.phase}: ${sim.status.message}`);
  require(!rollout?.metadata.finalizers?.length && !isHeld(workload), () => 'the finalizer or the hold is left');
  require(isBound(workload) === (rollout?.status.phase === 'Healthy'), () => 'the label of a bound workload is wrong');
  for (const written of [user.workload, ...user.objects]) {
    const { spec, metadata } = server.get(written.kind, written.metadata.name);
    // The action that names the live one of ping and pong carries traffic, so it stays.
    const annotations = JSON.stringify(metadata.annotations ?? {}).replace('pong', 'ping');
    const same = equal(spec, written.spec) && annotations === JSON.stringify(written.metadata.annotations ?? {});
    require(same, () => `${written.kind} ${metadata.name} ends as ${JSON.stringify({ annotations, spec })}`);
  }
  const kinds = [setup.kind, 'Service', 'Ingress'];
  for (const object of server.all()) {
    // Kubernetes copies marks to a ReplicaSet. If Sluice sees that only after the Rollout has gone, they stay there.
    if (object.kind === 'ReplicaSet' && !rollout && sim.promises.mayLeaveMarks) continue;
    const marked = Object.keys(object.metadata.annotations ?? {}).some((key) => key.endsWith('/hold'));
    const generated = kinds.includes(object.kind) && !user.owns(object);
    require(!marked && !generated, () => `${object.kind} ${object.metadata.name} is left, or has a mark`);
  }
}
