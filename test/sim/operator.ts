// What an operator does to a whole application: restoring it from a backup, and deleting its workload to make it again.
import { ApiError } from '../../src/kube/errors.ts';
import { isAlive } from './cluster/objects.ts';
import { isClusterWide } from './cluster/server.ts';
import { isActive } from './status.ts';

const HISTORY = ['ReplicaSet', 'ControllerRevision'];
const ROUTES = ['Ingress', 'HTTPRoute', 'TraefikService'];

export class Operator {
  /** The application is being put together again, so its objects are missing or only half there. */
  busy = false;
  /** The workload was made again while there was no Rollout, and so without Sluice. */
  madeWithoutRollout = false;
  #sim;

  constructor(sim) {
    this.#sim = sim;
  }

  /**
   * The cluster is lost, and a backup of that moment goes into a new one: with new UIDs, and no status, owners or pods.
   * The Rollouts come `rolloutLateSeconds` after the rest. Some tools leave out what has an owner; the manual says to keep copies in.
   */
  async restore(rolloutLateSeconds = 0, withOwned = true) {
    const { server, sluice, setup, clock } = this.#sim;
    await this.#webhookUp();
    sluice.crash(400);
    await this.#sim.wait(300);
    const kinds = ['ConfigMap', ...HISTORY, 'Service', setup.kind, ...ROUTES, 'TrafficRouting', 'Rollout'];
    const backup = kinds
      .flatMap((kind) => server.list(kind).toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name)))
      .filter(
        (object) => isAlive(object) && (withOwned || !object.metadata.ownerReferences || object.kind === 'ConfigMap'),
      );
    this.#begin();
    for (const object of server.all())
      if (object.kind !== 'Node' && !isClusterWide(object.kind)) server.erase(object, 'disaster');
    for (const { metadata, status: _status, ...object } of backup) {
      const { name, labels, annotations } = metadata;
      if (object.kind === 'Rollout') await this.#sim.wait(rolloutLateSeconds * 1000);
      await this.#create({ ...object, metadata: { name, labels, annotations } }, 'restore');
      await this.#sim.wait(clock.between(0, 60));
    }
    // A Rollout that is not valid is refused, unless a controller has left its mark on it.
    if (!this.#sim.rollout) this.#sim.user.left = true;
    this.#end();
  }

  /** Deletes the workload, with its pods or without, and applies its manifest again after `gapSeconds`. */
  async recreate(orphans, gapSeconds = 1) {
    const { server, workload, user, consent, sluice, setup } = this.#sim;
    await this.#webhookUp();
    // With no Rollout, the workload is the last record of its routes. Its loss before any leader has seen it is a limit too.
    await this.#sim.until(() => this.#sim.rollout || sluice.process?.feed(setup.kind).watch, Infinity);
    this.#begin();
    if (orphans) server.orphan(workload, 'user');
    else server.erase(workload, 'user');
    await this.#sim.wait(gapSeconds * 1000);
    this.madeWithoutRollout ||= !isActive(this.#sim.rollout);
    user.adopt(user.setup.version);
    // An aborted template with nothing to hold it on is refused, and the message says to apply the stable one.
    if (!(await this.#create(user.workload, 'user'))) {
      user.adopt(consent.stable);
      if (!(await this.#create(user.workload, 'user'))) user.adopt(user.nextVersion());
      if (!this.#sim.workload) await this.#create(user.workload, 'user');
    }
    this.#end();
  }

  /** No creation is refused while Sluice is down, and so none is held: that is a limit, and is not drawn. */
  #webhookUp() {
    const { admission, clock } = this.#sim;
    return this.#sim.wait(Math.max(admission.downUntilMs - clock.nowMs, 0));
  }

  #begin() {
    const { admission } = this.#sim;
    // Nor is the other limit of a creation: a webhook that changes the template after Sluice's.
    if (admission.rival?.position === 'last') admission.rival.position = 'first';
    this.busy = true;
    this.#sim.reaction.upset();
  }

  #end() {
    this.busy = false;
    this.#sim.reaction.upset();
  }

  async #create(object, actor) {
    const { admission, server } = this.#sim;
    // A second Rollout for one workload only ever got in by coming at the same instant as the first.
    const isRival = object.kind === 'Rollout' && server.list('Rollout').length > 0;
    try {
      return isRival ? server.create(object, actor) : await admission.create(object, actor);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#sim.log(() => `refused: ${error.message}`);
      return undefined;
    }
  }
}
