/** Where `decide` and `converge` meet for staged configuration. It follows the release's own part of a pass, or rest's. */
import { attempt, namesVersion, type Write } from '../api/cluster.ts';
import { earliest } from '../api/time.ts';
import { retire, stageWrites } from './converge/config.ts';
import { isSolePod, replaceMisconfigured } from './converge/misconfigured.ts';
import { decideConfig, wayBack } from './decide/config.ts';
import type { ConfigGoal } from './goals.ts';
import type { Config } from './observe/config.ts';
import type { Rest } from './observe/rest.ts';
import type { Situation } from './observe/situation.ts';
import type { Result } from './result.ts';

export function withStaging(result: Result): Result {
  if (result.is !== 'Release' && result.is !== 'Rest') return result;
  const seen = result.is === 'Rest' ? result.rest : { ...result.situation, verdicts: result.verdicts };
  const { config, workload } = seen;
  if (!config) return result;
  const decision = decideConfig(seen);
  const { value: { writes: wanted = [], wakeAtMs: retiresAtMs } = {}, obstacle } = attempt(() =>
    configWrites(seen, config, decision?.goal),
  );
  // Of two writes to one version of the workload the second would fail, and the first brings another pass.
  const isToWorkload = ({ object }: Write): boolean => object === workload;
  const wouldFail = (write: Write): boolean => isToWorkload(write) && namesVersion(write);
  const own = result.writes.flat().some(isToWorkload) ? wanted.filter((write) => !wouldFail(write)) : wanted;
  const replacement = replaceMisconfigured(seen, config, [...result.writes.flat(), ...own].length === 0);
  const staging = {
    status: decision?.status,
    verdicts: decision?.verdicts,
    wait: obstacle ? ({ for: 'Obstacle', message: obstacle } as const) : decision?.wait,
    misconfigured: replacement.pods.map(({ name }) => name),
    solePod: replacement.pods.find((pod) => isSolePod(seen, pod))?.name,
    wakeAtMs: earliest(decision?.wait?.untilMs, replacement.wakeAtMs, retiresAtMs),
  };
  return { ...result, staging, writes: [...result.writes, own, replacement.writes] };
}

function configWrites(
  seen: Situation | Rest,
  config: Config,
  staged: ConfigGoal | undefined,
): { writes: Write[]; wakeAtMs?: number } {
  const goal = staged ?? ('release' in seen ? wayBack(seen, config) : undefined);
  if (goal) return { writes: stageWrites(seen, config, goal) };
  // A bypass only interrupts staging.
  const isOff = !seen.terms.active || !seen.terms.stageConfig;
  return isOff && !('release' in seen) ? retire(seen, config) : { writes: [] };
}
