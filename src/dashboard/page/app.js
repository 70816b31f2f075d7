/** The state of the page: what the server last sent, the question being asked, and the answer to the last click. */
import { render } from 'preact';
import { html, listPage, rolloutPage } from './views.js';

/** @import { Action, Update } from '../api.ts' */
/** @import { View } from '../../remote/view.ts' */
/** @typedef {{ action: Action, view: View }} Click What was asked for, and what was on screen then. */

const NOTICE_MS = 6000;

/** @type {Update & { filter: string, question?: Click, notice?: { text: string, failed: boolean } }} */
let state = { filter: '' };
/** @type {EventSource | undefined} */
let source;

/** @param {Partial<typeof state>} changes */
function set(changes) {
  state = { ...state, ...changes };
  document.title = state.view ? `${state.view.name} · Sluice` : 'Sluice';
  render(page(), document.body);
}

function subscribe() {
  source?.close();
  // A browser has only six connections to a host, so a tab in the background gives its own up.
  if (document.hidden) return;
  source = new EventSource(`api/rollouts${/^#(\/[a-z\d-]+\/[a-z\d][a-z\d.-]*)$/.exec(location.hash)?.[1] ?? ''}`);
  source.onmessage = ({ data }) => set({ error: undefined, ...JSON.parse(data) });
  source.onerror = () =>
    set({ error: state.error ?? 'no answer; check that sluice dashboard runs, and covers this namespace' });
}

/** @param {Click} click */
async function send({ action, view }) {
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(action) };
  const { done, error } = await fetch(`api/rollouts/${view.namespace}/${view.name}`, request)
    .then((response) => response.json())
    .catch(() => ({ error: 'no answer; check that sluice dashboard is running' }));
  const notice = { text: done ?? error, failed: !done };
  set({ notice });
  if (done) setTimeout(() => state.notice === notice && set({ notice: undefined }), NOTICE_MS);
}

/**
 * The verbs that ask first: the question, what follows from it, and the button that agrees.
 * @param {Click} click
 */
function questionOf({ action: { verb, revision }, view: { name, step, revisions } }) {
  const images = revisions.find(({ number }) => number === revision)?.images.join(', ');
  /** @type {Partial<Record<Action['verb'], [string, string, string]>>} */
  const questions = {
    abort: [`Abort ${name} at step ${step}?`, 'Pods and traffic return to the stable revision.', 'Abort release'],
    skip: [
      `Skip what holds step ${step}?`,
      'Its checks, a closed release window and the like no longer hold the release. A pause still does.',
      'Skip checks',
    ],
    'promote-full': [
      `Promote ${name} fully?`,
      'Every pod gets the candidate, with no more pauses or checks.',
      'Promote fully',
    ],
    undo: [`Go back to revision ${revision}?`, `Every pod gets ${images} at once, with no steps.`, 'Go back'],
    'set-image': [
      `Set the image of ${name}`,
      'A new image starts a release, and replaces one that is running.',
      'Start release',
    ],
  };
  return questions[verb];
}

/** @param {HTMLDialogElement | null} element */
function showModal(element) {
  element?.showModal();
}

/** @param {Click} click */
function dialog(click) {
  const { action, view } = click;
  const [title, consequence, agree] = questionOf(click) ?? [];
  const containers = action.verb === 'set-image' ? view.containers : [];
  const close = () => document.querySelector('dialog')?.close();
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  const submit = (event) => {
    event.preventDefault();
    const edited = [...event.currentTarget.querySelectorAll('input')].filter(
      (input) => input.value !== input.defaultValue,
    );
    const images = edited.map(({ name, value }) => `${name}=${value.trim()}`);
    close();
    if (containers.length === 0 || images.length > 0) void send({ view, action: { ...action, images } });
  };
  return html`<dialog ref=${showModal} aria-labelledby="question" onClose=${() => set({ question: undefined })}>
    <form onSubmit=${submit}>
      <h2 id="question">${title}</h2>
      <p class="muted">${consequence}</p>
      ${containers.map(({ name, image }) => html`<label>${name}<input name=${name} defaultValue=${image} required spellcheck=${false} /></label>`)}
      <div class="row end">
        <button type="button" onClick=${close}>Cancel</button>
        <button class=${containers.length > 0 ? 'primary' : 'primary danger'}>${agree}</button>
      </div>
    </form>
  </dialog>`;
}

function page() {
  const { list, namespace, view, error, filter, question, notice } = state;
  /** @type {(view: View) => import('./views.js').Act} */
  const actOn = (view) => (verb, revision) => {
    const click = { view, action: { verb, revision, turn: view.turn } };
    if (questionOf(click)) set({ question: click });
    else void send(click);
  };
  return html`<nav class="row">
      <a class="brand row" href="#/"><img src="icon.svg" alt="" />Sluice</a>
      ${view && html`<a href="#/">Rollouts</a><span class="muted">/ ${view.namespace} / ${view.name}</span>`}
      <span class="badge push ${error ? 'bad' : 'good'}">${error ? 'Not live' : 'Live'}</span>
    </nav>
    ${error && html`<p class="alert" role="alert">${error}</p>`}
    <main inert=${Boolean(error)}>
      ${view ? rolloutPage(view, actOn(view)) : list && listPage(list, namespace, filter, (text) => set({ filter: text }))}
    </main>
    ${question && dialog(question)}
    <div role="status">
      ${
        notice &&
        html`<p class="notice row ${notice.failed ? 'bad' : 'good'}">
        ${notice.text}<button onClick=${() => set({ notice: undefined })}>Dismiss</button>
      </p>`
      }
    </div>`;
}

addEventListener('hashchange', () => {
  set({ list: undefined, view: undefined, error: undefined, question: undefined, notice: undefined });
  subscribe();
});
// The second half of a double click could meet the next step, or Resume where Pause was.
addEventListener('click', (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
document.addEventListener('visibilitychange', subscribe);
set({});
subscribe();
