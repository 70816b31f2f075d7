// The owners of a TrafficRouting, and another Rollout that uses it. That one has a Sluice of its own.
import { laneObjects } from './manifests.ts';

export const PEER = 'progressing.rollouts.kruise.io/peer';

export class Lane {
  header = 'x-user';
  /** When its owners last changed it, or its other member came or went. */
  changedAtMs = 0;
  #sim;

  constructor(sim) {
    this.#sim = sim;
  }

  get object() {
    return this.#sim.server.get('TrafficRouting', 'lane');
  }

  install() {
    if (this.#sim.setup.shared) for (const object of laneObjects()) this.#sim.server.create(object, 'lane');
  }

  /** The other Rollout is at a step for so long. */
  peerReleases(seconds) {
    const { sluice, clock } = this.#sim;
    if (!this.object || this.object.metadata.deletionTimestamp || sluice.peers.length > 0) return;
    const spec = { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'peer' }, strategy: {} };
    const status = { release: { stage: 'Stepping', sharedRoute: 'lane' } };
    const metadata = { name: 'peer', namespace: 'shop', uid: 'peer' };
    sluice.showPeer({ apiVersion: 'rollouts.kruise.io/v1beta1', kind: 'Rollout', metadata, spec, status });
    this.#change({ metadata: { finalizers: [...(this.object.metadata.finalizers ?? []), PEER] } });
    // As after a removal by force, so that the finalizer is this Sluice's to take off.
    clock.after(seconds * 1000, () => {
      this.changedAtMs = clock.nowMs;
      sluice.showPeer(undefined);
    });
  }

  editLane() {
    if (!this.object) return;
    this.header = `x-user-${this.#sim.server.version}`;
    this.#change({ spec: laneObjects(this.header)[2].spec });
  }

  /** It is pruned, and applied again so many seconds after it has gone. */
  pruneLane(seconds) {
    const { server, clock } = this.#sim;
    if (!this.object || this.object.metadata.deletionTimestamp) return;
    this.changedAtMs = clock.nowMs;
    server.remove(this.object, 'lane');
    const bringBack = () =>
      this.object ? clock.after(seconds * 1000, bringBack) : server.create(laneObjects(this.header)[2], 'lane');
    clock.after(seconds * 1000, bringBack);
  }

  #change(patch) {
    this.changedAtMs = this.#sim.clock.nowMs;
    this.#sim.server.patch(this.object, patch, 'lane');
  }
}
