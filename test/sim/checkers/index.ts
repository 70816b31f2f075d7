// One checker for each promise. Each judges from outside: by pods, endpoints, routes, what the user did, and the status as
// the manual describes it. Crash-only has none of its own, since it is all of these under crashes.
import { checkAvailable } from './available.ts';
import { checkBatched } from './batched.ts';
import { checkBounded } from './bounded.ts';
import { checkConfigured } from './configured.ts';
import { checkEntitled } from './entitled.ts';
import { checkExplained } from './explained.ts';
import { checkGated } from './gated.ts';
import { checkHeld } from './held.ts';
import { checkRequests } from './requests.ts';
import { checkRestored } from './restored.ts';
import { checkReversible } from './reversible.ts';
import { checkRoutes } from './routes.ts';
import { checkShared } from './shared.ts';

export const CHECKERS = [
  checkGated,
  checkHeld,
  checkBounded,
  checkRoutes,
  checkAvailable,
  checkRequests,
  checkReversible,
  checkRestored,
  checkExplained,
  checkConfigured,
  checkEntitled,
  checkShared,
  checkBatched,
];

/** The only grounds on which a checker lets a breach pass. docs/simulator.md explains each. */
export const EXEMPTIONS = [
  'reaction',
  'late watch of pods',
  'no ready pod',
  'slow router',
  'stable is down',
  'new DaemonSet pod',
  'scaled under an open partition',
  'pods before a step with none',
  'paused with stable down',
  'sole ReplicaSet scaled',
  'Kubernetes stops its own update',
  'marks without a Rollout',
  'made while Sluice was down',
  'successor first',
];
