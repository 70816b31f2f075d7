/** The state of the page: where the reader is, what the server last sent, and what has been asked of it. */
import { render } from 'preact';
import { closeDialog, dialog, wordsOf } from './dialog.js';
import { diffCard, sidesOf } from './diff.js';
import { listPage, moveInList } from './list.js';
import { addressOf, html, withTimes } from './parts.js';
import { followLinks, keepNamespaces, knownNamespaces, placeNow, restorePosition } from './place.js';
import { onSignOut, poll, read, send, signedInUser } from './requests.js';
import { rolloutPage } from './rollout.js';

/** @import { Diff } from '../../remote/diff.ts' */
/** @import { Action } from '../api.ts' */
/** @import { Detail } from '../detail.ts' */
/** @import { Listing } from '../listing.ts' */
/** @import { Question } from './dialog.js' */
/** @import { Place } from './place.js' */
/** @import { Answer } from './requests.js' */

const NOTICE_MS = 6000;
const DIFF_AGAIN_MS = 10_000;

/**
 * @typedef {object} State
 * @property {Place} place
 * @property {string} listAddress The list as the reader left it.
 * @property {Action['verb'][]} pending The verbs that the server has not answered yet.
 * @property {boolean} [isOld] The page has been out of sight, and has read nothing since.
 * @property {string} [user]
 * @property {Listing} [listing]
 * @property {Detail} [detail]
 * @property {{ key: string, askedAtMs: number, answer?: Answer<Diff> }} [diff]
 * @property {string} [error]
 * @property {Question} [question]
 * @property {{ text: string, tone: string }} [notice]
 */

/** @type {State} */
let state = { place: placeNow(), listAddress: './', pending: [] };
let reading = new AbortController();

/** @param {Partial<State>} changes */
function set(changes) {
  state = { ...state, ...changes };
  document.title = title();
  render(page(), document.body);
  if (state.detail ?? state.listing) restorePosition();
}

const isLive = () => !state.error && !state.isOld;

/** A tab says how things stand only while that is known. */
function title() {
  const { detail, listing } = state;
  if (detail) return isLive() ? `${detail.name}: ${detail.label} · Sluice` : `${detail.name} · Sluice`;
  return isLive() && listing?.needing ? `(${listing.needing}) Sluice` : 'Sluice';
}

function arrive() {
  const shown = { listing: undefined, detail: undefined, diff: undefined, question: undefined };
  set({ ...shown, place: placeNow(), error: undefined, notice: undefined });
  keepReading();
}

/** @param {Place} changes */
function amend(changes) {
  history.replaceState(history.state, '', addressOf({ ...state.place, ...changes }));
  set({ place: placeNow(), ...('namespace' in changes && { listing: undefined, error: undefined }) });
  keepReading();
}

/** @param {string} rollout */
const pathOf = (rollout) => `rollouts/${rollout.split('/').map(encodeURIComponent).join('/')}`;

function keepReading() {
  reading.abort();
  reading = new AbortController();
  if (document.hidden) return set({ isOld: true });
  const { rollout, release, started, namespace, q, rows } = state.place;
  if (rollout === undefined) void poll(['rollouts', { namespace, q, rows }], reading.signal, onListing);
  else if (/^\w[^/]*\/\w[^/]*$/.test(rollout))
    void poll([pathOf(rollout), { release, started }], reading.signal, onDetail);
  else
    set({ error: 'this address names no Rollout; write it as ?rollout=NAMESPACE/NAME, or choose one from the list' });
}

/** @param {Answer<Listing>} answer */
function onListing({ data, error, lacksRight }) {
  const { namespace } = state.place;
  const known = knownNamespaces();
  if (lacksRight && namespace === undefined && known) return amend({ namespace: known });
  if (data && namespace) keepNamespaces(namespace);
  if (data) set({ listing: data, error: undefined, isOld: false, listAddress: addressOf(state.place) });
  else set({ error: error ?? state.error });
}

/** @param {Answer<Detail>} answer */
function onDetail({ data, error }) {
  if (data && !knownNamespaces()) keepNamespaces(data.namespace);
  set(data ? { detail: data, error: undefined, isOld: false } : { error: error ?? state.error });
  void readDiff();
}

/** Revisions never change. One is asked for again only if something was missing, such as a copy that was still to be made. */
async function readDiff() {
  const { detail, place, diff } = state;
  const sides = detail && sidesOf(detail, place);
  if (!sides) return;
  const key = JSON.stringify(sides);
  const isWhole = diff?.answer?.data?.sections.every(({ note, changes }) => !note || changes.length > 0);
  if (diff?.key === key && (isWhole || Date.now() < diff.askedAtMs + DIFF_AGAIN_MS)) return;
  const asked = { key, askedAtMs: Date.now(), answer: diff?.key === key ? diff.answer : undefined };
  set({ diff: asked });
  const answer = await read(`${pathOf(`${detail.namespace}/${detail.name}`)}/diff`, sides);
  if (state.diff === asked) set({ diff: { ...asked, answer } });
}

/** @type {(action: Action, seen: Detail) => Promise<void>} */
async function carryOut(action, { namespace, name }) {
  const question = state.question;
  const sending = { text: 'Sent, and waiting for the cluster to answer…', tone: 'busy' };
  set({ pending: [...state.pending, action.verb], notice: sending });
  const { done, error } = await send(pathOf(`${namespace}/${name}`), action);
  const pending = state.pending.filter((verb) => verb !== action.verb);
  const isStillAsked = question !== undefined && state.question === question;
  const notice = { text: done ?? error ?? 'nothing was done; sign in again', tone: done ? 'good' : 'bad' };
  if (isStillAsked && !done) return set({ pending, notice: undefined, question: { ...question, error: notice.text } });
  if (isStillAsked) closeDialog();
  set({ pending, notice });
  keepReading();
  if (done) setTimeout(() => state.notice === notice && set({ notice: undefined }), NOTICE_MS);
}

/** @param {Detail} detail */
function rollout(detail) {
  const { place, diff, pending, question } = state;
  /** @param {Action['verb']} verb */
  const isOpen = (verb) => isLive() && !pending.includes(verb);
  /** @type {import('./rollout.js').Act} */
  const act = (verb, revision) => {
    if (!isOpen(verb)) return;
    const { turn, template, story, waiting } = detail;
    const action = { verb, revision, turn, template, started: story?.startedAt, waitingFor: waiting?.for };
    const asked = { seen: detail, action };
    if (wordsOf(asked)) set({ question: asked });
    else void carryOut(asked.action, detail);
  };
  const sides = sidesOf(detail, place);
  const changes =
    sides && diffCard(detail, diff?.key === JSON.stringify(sides) ? diff.answer : undefined, place, amend);
  return html`${rolloutPage(detail, act, isOpen, changes)}
    ${
      question &&
      dialog(question, detail, pending.includes(question.action.verb), {
        agree: (action) => void carryOut(action, detail),
        change: (next) => set({ question: next }),
      })
    }`;
}

function navigation() {
  const { place, listAddress, user, error, detail, listing } = state;
  const isCurrent = isLive() && (detail ?? listing) !== undefined;
  const [liveness, tone] = error ? ['Not live', 'bad'] : isCurrent ? ['Live', 'good'] : ['Loading…', 'plain'];
  return html`<nav class="row">
    <a class="brand row" href="./"><img src="icon.svg" alt="" />Sluice</a>
    ${place.rollout !== undefined && html`<a href=${listAddress}>Rollouts</a><span class="muted trail">/ ${place.rollout.replace('/', ' / ')}</span>`}
    <span class="badge push ${tone}">${liveness}</span>
    ${user && html`<form class="row session" method="post" action="logout" onSubmit=${onSignOut}><span>${user}</span><button class="small">Sign out</button></form>`}
  </nav>`;
}

function page() {
  const { place, listing, detail, error, notice } = state;
  return html`${navigation()}
    ${error && html`<p class="alert sentence" role="alert">${error}</p>`}
    <main class=${isLive() ? '' : 'stale'}>${place.rollout === undefined ? listPage(listing, place, amend) : detail && rollout(detail)}</main>
    <div role="status">
      ${
        notice &&
        html`<div class="notice row ${notice.tone}">
        <p class="sentence">${withTimes(notice.text)}</p><button class="small" onClick=${() => set({ notice: undefined })}>Dismiss</button>
      </div>`
      }
    </div>`;
}

// The second half of a double click, or a key that is held down, could meet the next step or the button that agrees.
addEventListener(
  'click',
  (event) => event.detail > 1 && event.target instanceof HTMLButtonElement && refuse(event),
  true,
);
addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && refuse(event), true);

/** @param {Event} event */
function refuse(event) {
  event.preventDefault();
  event.stopPropagation();
}

addEventListener('keydown', moveInList);
document.addEventListener('visibilitychange', keepReading);
followLinks(arrive);
set({});
set({ user: await signedInUser() });
keepReading();
