/** One term as leader. Its caches are its own and start with a fresh list, so it sees all that the last leader wrote. */
import { SYSTEM_CLOCK } from '../kube/clock.ts';
import { Sandbox } from '../lua/sandbox.ts';
import type { Installation } from './installation.ts';
import { Loop } from './loop.ts';
import { Releases } from './releases.ts';
import { SharedRoutes } from './shared-routes.ts';

export class Leader {
  readonly loop: Loop;
  readonly releases: Releases;
  readonly sharedRoutes: SharedRoutes;
  readonly #sandbox: Pick<Sandbox, 'run' | 'close'>;

  /** `installation.client` must refuse to write once the term has ended. */
  constructor(installation: Installation) {
    const { configuration, clock = SYSTEM_CLOCK, sandbox = new Sandbox() } = installation;
    this.#sandbox = sandbox;
    this.loop = new Loop({ ...installation, clock, sandbox, scripts: () => configuration.scripts });
    configuration.onScripts = () => this.loop.scriptsChanged();
    this.releases = new Releases(this.loop, { ...installation, clock, sandbox });
    configuration.onCatalog = () => this.releases.catalogChanged();
    this.sharedRoutes = new SharedRoutes(this.loop, { ...installation, clock });
  }

  async stop(): Promise<void> {
    this.releases.stop();
    // A pass that waits for the first list would never end, and could write nothing anyway.
    const stopped = this.loop.stop();
    if (this.releases.rollouts.state === 'synced') await stopped;
    this.releases.rollouts.stop();
    await this.#sandbox.close();
  }
}
