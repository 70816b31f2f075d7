// A step begins when its routers have it, and sticky visitors keep their version for as long as the step allows.
import { SLUICE } from '../cluster/admission.ts';
import { equal, total } from '../cluster/objects.ts';
import { waitsForApproval } from '../status.ts';

export function checkRoutes(sim) {
  const { server, setup, reaction } = sim;
  const isPaused = (rollout) => rollout?.status?.currentStepState === 'StepPaused';

  server.watch('Rollout', (after, before, actor) => {
    if (actor !== SLUICE || !isPaused(after) || after.status.release.pausedAt === before.status?.release?.pausedAt)
      return;
    // A step that starts no pod asks nothing of a router.
    if (setup.limits === 'Recreate' || setup.unbatchable || after.status.release.sameTemplate) return;
    const late = sim.routers.find(({ backends, written }) => !equal(backends, written));
    if (late && !sim.excuse({ reaction: reaction.isUpset }))
      sim.fail('Held', `the pause began before ${late.type} had the step`);
  });

  /** By router, the largest share that was drawn under each cookie. */
  const draws = new Map();

  sim.onRest(() => {
    for (const router of setup.sticky && waitsForApproval(sim.rollout) ? sim.routers : []) {
      const share = total(
        router.backends.filter(({ service }) => /canary|preview/.test(service)),
        (each) => each.share,
      );
      const isSplit = share > 0 && share < 100;
      // An ALB gives up its cookie once the share has been lowered, and gets a new target group for each attempt.
      if (router.type === 'alb' ? router.cookie && !isSplit : isSplit !== Boolean(router.cookie))
        sim.fail('Bounded', `${router.type} has the cookie ${router.cookie} at ${share}%`);
      if (router.type === 'alb' || !isSplit) continue;
      const drawn = draws.get(router) ?? new Map();
      if (drawn.get(router.cookie) > share)
        sim.fail('Bounded', `${router.cookie} keeps ${drawn.get(router.cookie)}% on the candidate at ${share}%`);
      draws.set(router, drawn.set(router.cookie, share));
    }
  });
}
