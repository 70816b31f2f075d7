const UNIT_SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 0.001 };

/** Seconds, or Go's form such as 1h30m. */
export const DURATION = /^(\d+|(\d+(\.\d+)?(h|ms|m|s))+)$/;

export function secondsIn(duration: string): number {
  const parts = [...duration.matchAll(/([\d.]+)([a-z]*)/g)];
  const seconds = parts.reduce((total, [, size, unit = '']) => total + Number(size) * (UNIT_SECONDS[unit] ?? 1), 0);
  return Number(seconds.toFixed(3));
}
