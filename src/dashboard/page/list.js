/** The list of Rollouts, with what needs a person first. */
import { addressOf, ageOf, badge, html, readiness, withTimes } from './parts.js';

/** @import { Listing, Row } from '../listing.ts' */
/** @import { Place } from './place.js' */

const TIERS = ['Needs you', 'Under way', 'At rest'];
const MORE_ROWS = 100;

/** @type {(listing: Listing | undefined, place: Place, amend: (changes: Place) => void) => unknown} */
export function listPage(listing, place, amend) {
  /** @param {{ currentTarget: HTMLInputElement }} event */
  const onInput = (event) => amend({ q: event.currentTarget.value, rows: undefined });
  return html`<header class="row">
      <div><h1 tabindex="-1">Rollouts</h1><p class="muted">${listing && describe(listing)}</p></div>
      <div class="row push search">
        ${!listing?.isFixed && namespaceForm(place, amend)}
        <input type="search" aria-label="Filter" aria-keyshortcuts="/" placeholder="Filter by any words" maxlength="256" value=${place.q ?? ''} onInput=${onInput} />
      </div>
    </header>
    ${listing && rows(listing, place, amend)}`;
}

/** @param {Listing} listing */
function describe({ total, needing, namespaces }) {
  const where = namespaces ? `namespace${namespaces.length > 1 ? 's' : ''} ${namespaces.join(', ')}` : 'all namespaces';
  return `${total} in ${where} · ${needing === 0 ? 'none needs' : needing === 1 ? '1 needs' : `${needing} need`} you`;
}

/** @type {(place: Place, amend: (changes: Place) => void) => unknown} */
function namespaceForm({ namespace = '' }, amend) {
  /** @param {{ currentTarget: HTMLInputElement }} event */
  const onChange = (event) => amend({ namespace: event.currentTarget.value.trim(), rows: undefined });
  return html`<input class="namespaces" aria-label="Namespaces" placeholder="Namespace" enterkeyhint="go" autocapitalize="none" spellcheck=${false} defaultValue=${namespace} onChange=${onChange} />`;
}

/** @type {(listing: Listing, place: Place, amend: (changes: Place) => void) => unknown} */
function rows({ rows: shown, matching, total }, place, amend) {
  if (shown.length === 0) {
    const text = total > 0 ? 'No Rollout matches every word of the filter.' : 'No Rollouts here.';
    return html`<section><p class="muted">${text}</p></section>`;
  }
  const remaining = matching.reduce((sum, count) => sum + count) - shown.length;
  const more = () => amend({ rows: `${shown.length + MORE_ROWS}` });
  const tiers = TIERS.map((title, tier) => ({ title, tier, items: shown.filter((item) => item.tier === tier) }));
  return html`${tiers
    .filter(({ items }) => items.length > 0)
    .map(
      ({ title, tier, items }) => html`<section key=${title} aria-label=${title}>
        <h2>${title} <span class="muted">${matching[tier]}</span></h2>
        <ul class="rollouts">${items.map(row)}</ul>
      </section>`,
    )}
    ${remaining > 0 && html`<p><button onClick=${more}>Show more</button> <span class="muted">${remaining} more${place.q && ' match'}</span></p>`}`;
}

/** @param {Row} item */
function row(item) {
  const { namespace, name, standing, since, step, steps, weight, group } = item;
  return html`<li key="${namespace}/${name}">
    <div class="name">
      <a href=${addressOf({ rollout: `${namespace}/${name}` })}>${name}</a>
      <p class="muted">${namespace} · ${item.styleName}${group && ` · group ${group}`}</p>
    </div>
    <div class="state">${badge(standing)}${since && html`<p class="muted nowrap">for ${ageOf(since)}</p>`}</div>
    <div class="ready">${readiness(item)}</div>
    <div class="progress">
      ${step && html`<div class="segments" role="img" aria-label="Step ${step} of ${steps.length}">${steps.map((state) => html`<i class=${state}></i>`)}</div>`}
      ${weight !== undefined && html`<p class="muted">${weight}% traffic</p>`}
    </div>
    <p class="summary sentence ${item.needsPerson ? '' : 'muted'}">${withTimes(item.summary)}</p>
  </li>`;
}

/**
 * A slash goes to the filter, and the arrows from there along the rows.
 * @param {KeyboardEvent} event
 */
export function moveInList(event) {
  const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('input[type=search], .rollouts a')]);
  const at = stops.findIndex((stop) => stop === event.target);
  const byArrow = at < 0 ? undefined : { ArrowDown: stops[at + 1], ArrowUp: stops[at - 1] }[event.key];
  const next = event.key === '/' && !(event.target instanceof HTMLInputElement) ? stops[0] : byArrow;
  if (!next) return;
  event.preventDefault();
  next.focus();
}
