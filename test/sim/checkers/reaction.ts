// The time that Sluice and the routers need to answer something that neither of them did.
import { graceSecondsOf } from '../manifests.ts';

export class Reaction {
  /** The sizes that a pass may still be working from. */
  sizes = [];
  #sim;
  #upsetUntilMs = 0;
  #blindUntilMs = 0;
  #lateUntilMs = new Map();

  constructor(sim) {
    const { server, setup } = sim;
    this.#sim = sim;
    this.graceMs = graceSecondsOf(setup) * 1000;
    this.preStopMs = (setup.preStopSeconds ?? 0) * 1000;
    server.watch('Node', () => this.#onResize());
    server.watch(setup.kind, (after, before) => {
      if (after?.metadata.name === 'web' && after.spec.replicas !== before?.spec.replicas) this.#onResize();
    });
    server.watch('Pod', (_after, before, actor) => before && actor === 'fault' && this.upset());
  }

  /** Sluice cannot see the cluster, or this kind in it, or cannot act on it, for this long. */
  blinded(forMs, kind) {
    const untilMs = this.#nowMs + forMs;
    this.#lateUntilMs.set(kind, Math.max(this.#lateUntilMs.get(kind) ?? 0, untilMs));
    this.#blindUntilMs = Math.max(this.#blindUntilMs, untilMs);
    if (this.isUpset) this.upset();
  }

  /** Something other than Sluice has taken a pod away, or changed how many there should be. */
  upset() {
    const gatewayMs = this.#sim.routers.some(({ type }) => type === 'gateway') ? 12_000 : 0;
    const reactionMs = this.graceMs + gatewayMs + this.preStopMs + this.#sim.sluice.watchDelayMs + 3000;
    this.#upsetUntilMs = Math.max(this.#nowMs, this.#blindUntilMs) + reactionMs;
  }

  get isUpset() {
    return this.#sim.operator.busy || this.#nowMs < this.#upsetUntilMs;
  }

  wasBlindAt(atMs) {
    return atMs < this.#blindUntilMs;
  }

  wasLateAt(kind, atMs) {
    return atMs < (this.#lateUntilMs.get(kind) ?? 0);
  }

  get #nowMs() {
    return this.#sim.clock.nowMs;
  }

  #onResize() {
    this.sizes = [...(this.isUpset ? this.sizes : this.sizes.slice(-1)), this.#sim.replicas];
    this.upset();
  }
}
