/** Summing samples up, and printing them. */
export function quantile(samples, share) {
  return samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1];
}

export function report(measure, figure) {
  console.log(`${measure}: ${figure}`);
}

export function ratio(ownMs, baselineMs) {
  return `${ownMs.toFixed(1)} ms against ${baselineMs.toFixed(1)} ms, ${(ownMs / baselineMs).toFixed(2)}×`;
}

export function reportRatio(measure, share, { sluice, baseline }) {
  const figure = ratio(quantile(sluice, share), quantile(baseline, share));
  report(`${measure}, p${share * 100} of ${sluice.length}`, figure);
}

export const mebibytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

/** Requests by verb, resource and failure, divided by `per`. */
export function tally(requests, per = 1) {
  const counts = new Map();
  for (const { verb, resource, subresource, status } of requests) {
    const what = `${verb} ${resource}${subresource ? `/${subresource}` : ''}${status >= 400 ? ` (${status})` : ''}`;
    counts.set(what, (counts.get(what) ?? 0) + 1);
  }
  const share = (count) => Number((count / per).toFixed(1));
  const parts = [...counts].sort((a, b) => b[1] - a[1]).map(([what, count]) => `${share(count)} ${what}`);
  return `${share(requests.length)} (${parts.join(', ')})`;
}
