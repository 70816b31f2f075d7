/** Where the reader is. The address has what is shown, and its entry in the history has how far down they were. */

/** @typedef {Partial<Record<'rollout' | 'release' | 'started' | 'from' | 'to' | 'namespace' | 'q' | 'rows', string>>} Place */

const NAMESPACES = 'namespaces';
let isRestored = false;

/** @returns {Place} */
export const placeNow = () => Object.fromEntries(new URLSearchParams(location.search));

/**
 * Follows links within the page, and Back and Forward.
 * @param {() => void} onArrival
 */
export function followLinks(onArrival) {
  // The browser would scroll before there is anything to scroll to.
  history.scrollRestoration = 'manual';
  const arrive = () => {
    isRestored = false;
    onArrival();
  };
  addEventListener('popstate', arrive);
  addEventListener('beforeunload', () => keepPosition());
  addEventListener('scrollend', () => keepPosition());
  addEventListener('click', (event) => {
    const link = event.target instanceof Element ? event.target.closest('a') : null;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    keepPosition(link.href);
    history.pushState(null, '', link.href);
    arrive();
  });
}

/** @param {string} [link] The one by which the reader leaves. */
function keepPosition(link) {
  if (isRestored) history.replaceState({ top: scrollY, link }, '');
}

/** For when a page has its contents. */
export function restorePosition() {
  if (isRestored) return;
  isRestored = true;
  const { top = 0, link } = history.state ?? {};
  const left = [...document.querySelectorAll('a')].find(({ href }) => href === link);
  (left ?? document.querySelector('h1'))?.focus({ preventScroll: true });
  scrollTo(0, top);
}

/** For someone who may not list the whole cluster: the namespaces that they last named or opened. */
export function knownNamespaces() {
  try {
    return localStorage.getItem(NAMESPACES) ?? undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} namespaces */
export function keepNamespaces(namespaces) {
  try {
    localStorage.setItem(NAMESPACES, namespaces);
  } catch {
    // A browser that keeps nothing asks for them again.
  }
}
