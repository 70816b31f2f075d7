// No lost request: no router needs a Service without a running endpoint, and a revision's last pod is out of reach before
// it goes.
import { isHeld } from '../cluster/admission.ts';
import { isBroken, isReady, isServing, total, versionOf } from '../cluster/objects.ts';
import { isActive, positionOf, waitsForApproval } from '../status.ts';
import { lacksSettings } from './configured.ts';
import { frozenSinceMs } from './entitled.ts';

export function checkRequests(sim) {
  const { server, setup, consent, reaction, clock } = sim;
  const failing = new Set();
  let wasAtZero = false;

  server.watch(setup.kind, () => (wasAtZero ||= sim.replicas === 0));
  server.watch('Pod', (after, before, actor) => {
    if (after && before && isServing(before) && !isServing(after) && actor !== 'fault') judgeLastPod(before);
  });
  sim.onRouter((router) => {
    for (const { service, needed } of router.backends) if (needed) judgeBackend(router, service);
  });
  sim.onRest(() => {
    // A restore takes approvals back, so a candidate that was let through may be waiting at a step again.
    const waiting = waitsForApproval(sim.rollout) && versionOf(sim.workload);
    const usable = server
      .list('Pod')
      .filter((pod) => isServing(pod) && consent.free.has(versionOf(pod)) && versionOf(pod) !== waiting);
    if (usable.length === 0 || selectsNothingByItself()) return;
    const isHeldBack =
      (sim.rollout?.spec.strategy.paused || frozenSinceMs(sim) < Infinity) &&
      sim.status?.message.includes('its requests fail') &&
      usable.every((pod) => versionOf(pod) === versionOf(sim.workload));
    if (sim.excuse({ 'paused with stable down': isHeldBack })) return;
    for (const router of sim.routers) {
      const empty = router.backends.find(({ service, needed }) => needed && router.targetsOf(service).length === 0);
      if (empty) sim.fail('No lost request', `at rest, requests go to the empty Service ${empty.service}`);
    }
    const preview = setup.routing === 'several' && sim.routers[0].targetsOf('api-preview');
    if (preview?.length === 0) sim.fail('No lost request', 'at rest, the preview Service has no endpoint');
  });

  /** With no Rollout, a Service that selects a version is empty until that version has pods, as it is without Sluice. */
  function selectsNothingByItself() {
    return setup.selectsVersion && sim.user.left && !isHeld(sim.workload);
  }

  /** A backend is judged when it starts to fail. The check at rest finds those that go on. */
  function judgeBackend(router, service) {
    const key = `${router.type} sends requests to Service ${service}`;
    if (sim.runningTargets(router, service).some(isReady)) return void failing.delete(key);
    const serving = server.list('Pod').filter(isServing);
    if (failing.has(key) || selectsNothingByItself()) return;
    failing.add(key);
    const view = router.services.get(service);
    const wasEmptyMs = Math.min(...serving.map((pod) => pod.status.readySinceMs));
    const isReplaced = (uid) => sim.hasStopped(uid) && sim.podsOf(versionOf(sim.podByUid.get(uid))).some(isServing);
    const isStable = service === router.backends[0].service;
    const excused = sim.excuse({
      'no ready pod': serving.length === 0,
      reaction: reaction.isUpset,
      'slow router':
        (view && !view.pinned && (view.pods.length > 0 || wasEmptyMs > clock.nowMs - reaction.graceMs)) ||
        view?.pods.some(isReplaced),
      'late watch of pods': isStable && view?.pinned && reaction.wasLateAt('Pod', clock.nowMs - reaction.graceMs),
    });
    if (!excused) sim.fail('No lost request', `${key}, which has no ready endpoint`);
  }

  /** Even without a preStop hook no request may fail when a whole revision goes, or one that a Service is pinned to. */
  function judgeLastPod(pod) {
    const { routers, workload, rollout, replicas } = sim;
    const version = versionOf(pod);
    if (!workload || replicas === 0 || sim.podsOf(version).some(isServing)) return;
    const serving = total(server.list('Pod'), isServing);
    // In a rolling update, or in partition style, pods go one by one behind a Service that has others.
    const isWhole =
      setup.style !== 'partition' &&
      // Such a pod is replaced by itself, and its revision stays.
      !lacksSettings(pod) &&
      setup.limits !== 'Recreate' &&
      consent.free.size <= (setup.style === 'blueGreen' ? 2 : 1) &&
      isActive(rollout) &&
      positionOf(rollout.status) !== 'rest' &&
      // After the hand-over a way back has no full set beside it, and neither has a promotion from 0 replicas.
      (isHeld(workload) || (positionOf(rollout.status) === 'promoted' && !wasAtZero)) &&
      serving >= replicas &&
      !isBroken(consent.stable);
    for (const router of routers) {
      for (const { service, reached } of router.backends) {
        if (!reached || !router.targetsOf(service).includes(pod.metadata.uid)) continue;
        if (!isWhole && (!router.services.get(service).pinned || serving === 0)) continue;
        if (sim.excuse({ reaction: reaction.isUpset })) return;
        sim.fail('No lost request', `the last pod of ${version} went while ${router.type} sent it requests`);
      }
    }
  }
}
