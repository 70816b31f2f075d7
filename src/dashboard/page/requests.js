/** Talking to the server. No request stays open, so any number of pages can share a browser's six connections. */

const EVERY_MS = 1000;
const LONGEST_READ_MS = 15_000;
/** Longer than the server waits for the cluster. */
const LONGEST_ACTION_MS = 70_000;

/**
 * @template T
 * @typedef {{ data?: T, version?: string, done?: string, error?: string, lacksRight?: boolean }} Answer
 */

/** A dashboard on one's own machine has no login. */
let hasLogin = true;
/** The way through a provider can take longer than the page waits between requests, and each would start it anew. */
let isLeaving = false;
addEventListener('pageshow', () => (isLeaving = false));

/** A request that is refused meanwhile must not take the page elsewhere, which could cancel the sign-out itself. */
export function onSignOut() {
  isLeaving = true;
}

/** @returns {Promise<string | undefined>} */
export async function signedInUser() {
  const response = await fetch('api/session', { signal: AbortSignal.timeout(LONGEST_READ_MS) }).catch(() => undefined);
  hasLogin = response?.status !== 404;
  return response?.ok ? (await response.json().catch(() => ({}))).user : undefined;
}

/**
 * @template T
 * @param {string} path
 * @param {RequestInit} request
 * @param {string} ifSilent
 * @returns {Promise<Answer<T>>}
 */
async function call(path, request, ifSilent) {
  try {
    const response = await fetch(`api/${path}`, request);
    if (response.status === 401 && hasLogin) {
      if (!isLeaving) location.assign(`login?next=${encodeURIComponent(location.pathname + location.search)}`);
      isLeaving = true;
      return {};
    }
    if (response.status === 204) return {};
    const type = response.headers.get('content-type') ?? '';
    if (type.startsWith('text/plain')) return { error: await response.text() };
    const answer = await response.json();
    return response.ok || answer.error ? answer : { error: ifSilent };
  } catch {
    return { error: ifSilent };
  }
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string | undefined>} parameters
 * @returns {Promise<Answer<T>>}
 */
export function read(path, parameters) {
  const query = new URLSearchParams(
    Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  const ifSilent = 'the dashboard does not answer; check that it is running. This page keeps trying';
  return call(`${path}?${query.toString()}`, { signal: AbortSignal.timeout(LONGEST_READ_MS) }, ifSilent);
}

/** @type {(path: string, action: import('../api.ts').Action) => Promise<Answer<never>>} */
export function send(path, action) {
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(action) };
  const ifSilent = 'the dashboard did not answer, so this may or may not have been done; look before you try again';
  return call(path, { ...request, signal: AbortSignal.timeout(LONGEST_ACTION_MS) }, ifSilent);
}

/**
 * Reads once a second until the signal. An answer has data only if that has changed.
 * @template T
 * @param {Parameters<typeof read>} what
 * @param {AbortSignal} signal
 * @param {(answer: Answer<T>) => void} onAnswer
 */
export async function poll([path, parameters], signal, onAnswer) {
  /** @type {string | undefined} */
  let known;
  while (!signal.aborted) {
    /** @type {Answer<T>} */
    const answer = await read(path, { ...parameters, known });
    if (signal.aborted) return;
    // After an error, only new data shows that the page is live again.
    known = answer.error ? undefined : (answer.version ?? known);
    onAnswer(answer);
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  }
}
