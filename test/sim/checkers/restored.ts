// Restored: after any ending the user's objects are as last written, and nothing generated is left.
import { isBound, isHeld, SLUICE } from '../cluster/admission.ts';
import { CONFIG, equal, isServing, patched, tagOf, versionOf } from '../cluster/objects.ts';
import { settingsOf } from '../manifests.ts';
import { settingsOfPods } from './configured.ts';

const SELECTOR = 'sluice.dev/selector';
const STAGED = 'sluice.dev/staged';
const ACTION = 'alb.ingress.kubernetes.io/actions.web';
const MARKS = /^sluice\.dev\/(hold|release|aborted)$/;

export function checkRestored(sim) {
  sim.server.watch('*', (after, before, actor) => {
    if (actor === SLUICE && !after && sim.user.owns(before)) {
      sim.fail('Restored', `Sluice deleted the user's ${before.kind} ${before.metadata.name}`);
    }
  });
}

/** Call it once the release has ended, and the cluster is at rest. */
export function requireRestored(sim) {
  const { user, server, rollout, workload, setup } = sim;
  const require = (holds, describe) => sim.require(holds, 'Restored', describe);
  const version = versionOf(workload);
  const pods = { [version]: sim.replicas };
  const done =
    equal(sim.pods(), pods) &&
    equal(sim.pods(isServing), pods) &&
    (sim.admission.rival
      ? version.endsWith(user.setup.version.replace(/^m\d+\./, ''))
      : tagOf(version) === user.setup.version);
  require(done, () => `it ends with ${JSON.stringify(sim.pods())}: ${sim.status?.message}`);
  const phase = rollout?.spec.disabled ? 'Disabled' : 'Healthy';
  require(!rollout || rollout.status.phase === phase, () => `it ends as ${sim.status.phase}: ${sim.status.message}`);
  require(!rollout?.metadata.finalizers?.length && !isHeld(workload), () => 'the finalizer or the hold is left');
  require(isBound(workload) === (rollout?.status.phase === 'Healthy'), () => 'the label of a bound workload is wrong');
  if (setup.staged) requireSettings(sim);
  const { metadata: live, spec: podSpec } = workload.spec.template;
  const staged = setup.staged ? { annotations: { [CONFIG]: live.annotations?.[CONFIG] } } : {};
  const mutated = patched(user.workload, { spec: { template: { metadata: staged, spec: podSpec } } });
  for (const written of [mutated, ...user.objects]) {
    const { spec, metadata } = server.get(written.kind, written.metadata.name);
    const annotations = { ...metadata.annotations };
    if (setup.staged && isBound(workload)) delete annotations[STAGED];
    if (setup.governed && isBound(workload)) delete annotations['sluice.dev/guard'];
    // The action that names the live one of ping and pong carries traffic, so it stays, with the idle one at weight 0.
    if (setup.routing === 'pingPong' && annotations[ACTION])
      annotations[ACTION] = annotations[ACTION].replace(/,\{"serviceName":"p[io]ng"[^}]*"weight":0\}/, '').replace(
        'pong',
        'ping',
      );
    // Nothing leads Sluice to the Service of a workload that was made again with neither marks nor a Rollout.
    if (annotations[SELECTOR] && sim.excuse({ 'marks without a Rollout': !rollout && sim.operator.madeWithoutRollout }))
      delete annotations[SELECTOR];
    const same = equal(spec, written.spec) && equal(annotations, written.metadata.annotations ?? {});
    require(same, () => `${written.kind} ${metadata.name} ends as ${JSON.stringify({ annotations, spec })}`);
  }
  for (const object of server.all()) {
    const marked = Object.keys(object.metadata.annotations ?? {}).some((key) => MARKS.test(key));
    const generated =
      [setup.kind, 'Service', 'Ingress'].includes(object.kind) &&
      !user.owns(object) &&
      object.metadata.name !== 'entry';
    require(!marked && !generated, () => `${object.kind} ${object.metadata.name} is left, or has a mark`);
  }
}

/** Under a Rollout the pods have the user's settings, unless the status says otherwise. Without one, no copy is left unused. */
function requireSettings(sim) {
  const { server, status, user, workload } = sim;
  if (isBound(workload)) {
    const levels = settingsOfPods(sim);
    const isCurrent = levels.every((level) => level === settingsOf(user.setup).data.level);
    sim.require(
      isCurrent !== status.message.includes('stay out'),
      'Restored',
      () => `pods have ${levels}: ${status.message}`,
    );
    return;
  }
  const copies = server.list('ConfigMap').filter(({ immutable }) => immutable);
  const inUse = ({ metadata }) => metadata.annotations['sluice.dev/retired'];
  const isOrphaned = () => sim.excuse({ 'marks without a Rollout': sim.operator.madeWithoutRollout });
  sim.require(copies.every(inUse) || isOrphaned(), 'Restored', () => 'new pods would still get a copy');
}
