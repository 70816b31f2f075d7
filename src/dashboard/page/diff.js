/** What differs between two revisions. */
import { html } from './parts.js';

/** @import { Section } from '../../remote/changes.ts' */
/** @import { Diff } from '../../remote/diff.ts' */
/** @import { Detail } from '../detail.ts' */
/** @import { Place } from './place.js' */
/** @import { Answer } from './requests.js' */

const SIGNS = /** @type {Record<string, string>} */ ({ '-': 'bad', '+': 'good' });

/**
 * Those of the release on screen, unless the reader has chosen others.
 * @type {(detail: Detail, place: Place) => Pick<Place, 'from' | 'to'> | undefined}
 */
export function sidesOf({ story, revisions, template, isPast }, place) {
  if (!story && (isPast || revisions.length < 2)) return undefined;
  return { from: place.from ?? story?.from, to: place.to ?? story?.revision ?? template };
}

/** @type {(detail: Detail, answer: Answer<Diff> | undefined, place: Place, amend: (changes: Place) => void) => unknown} */
export function diffCard(detail, answer, place, amend) {
  const { data: diff, error } = answer ?? {};
  const asked = sidesOf(detail, place);
  const sides = { from: diff?.from.digest ?? asked?.from, to: diff?.to.digest ?? asked?.to };
  const { story } = detail;
  const isOther = story && (place.from ?? place.to) && (sides.from !== story.from || sides.to !== story.revision);
  /** @type {(side: 'from' | 'to', label: string) => unknown} */
  const choice = (side, label) => {
    /** @param {{ currentTarget: HTMLSelectElement }} event */
    const onChange = (event) => amend({ ...sides, [side]: event.currentTarget.value });
    return html`<select aria-label=${label} value=${sides[side]} onChange=${onChange}>${options(detail, sides[side])}</select>`;
  };
  return html`<section class="changes" aria-label="Changes">
    <div class="row">
      <h2>Changes</h2>
      <div class="row push sides">${choice('from', 'Compare from')}<span aria-hidden="true">→</span>${choice('to', 'Compare to')}</div>
    </div>
    ${
      isOther &&
      html`<p class="callout warn row">This is not what the release changes.
        <button class="small push" onClick=${() => amend({ from: undefined, to: undefined })}>Show the release</button></p>`
    }
    ${!diff && html`<p class="muted sentence">${error ?? 'Comparing…'}</p>`}
    ${diff?.sections.length === 0 && html`<p class="muted">Nothing differs.</p>`}
    ${diff?.sections.map(section)}
  </section>`;
}

/** @type {(detail: Detail, chosen: string | undefined) => unknown} */
function options({ revisions, story }, chosen) {
  const isKept = revisions.some(({ digest }) => digest === chosen);
  return html`${!isKept && html`<option value=${chosen}>${chosen === story?.revision ? 'Candidate' : chosen}</option>`}
    ${revisions.map(({ number, role, digest }) => html`<option value=${digest}>${number ? `#${number}` : 'New'}${role !== 'old' && ` ${role}`}</option>`)}`;
}

/** @param {Section} section */
const section = ({ title, note, changes }) => html`<article key=${title} aria-label=${title}>
  <h3>${title}</h3>
  ${note && html`<p class="muted">${note}</p>`}
  ${changes.map(({ path, lines }) => html`<div class="change"><code class="path">${path}</code>${lines.map(line)}</div>`)}
</article>`;

/** @param {string} text */
const line = (text) =>
  html`<code class="line ${SIGNS[text.slice(0, 1)] ?? ''}"><b>${text.slice(0, 1)}</b><span>${text.slice(1)}</span></code>`;
