/** Lengths of time for people. */
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;

/** Such as 45s, 12m, 3h5m or 2d. */
export function lengthOf(ms: number): string {
  const seconds = Math.max(Math.floor(ms / 1000), 0);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (seconds < 120) return `${seconds}s`;
  if (minutes < 120) return `${minutes}m`;
  return hours < 48 ? `${hours}h${minutes % 60 ? `${minutes % 60}m` : ''}` : `${Math.floor(hours / 24)}d`;
}

/** Adds to each time in a message how far off it is. */
export function withCountdowns(message: string, nowMs: number): string {
  return message.replace(TIME, (time) => {
    const aheadMs = Date.parse(time) - nowMs;
    if (Number.isNaN(aheadMs)) return time;
    return `${time} (${aheadMs > 0 ? `in ${lengthOf(aheadMs)}` : `${lengthOf(-aheadMs)} ago`})`;
  });
}
