/** What runs now and what ran before: the revisions with their pods, and the releases. */
import { addressOf, badge, html, moment, toneOf } from './parts.js';

/** @import { Summary } from '../../api/status.ts' */
/** @import { RevisionView } from '../../remote/view.ts' */
/** @import { Detail } from '../detail.ts' */
/** @import { Act } from './rollout.js' */

/** @type {(detail: Detail, act: Act) => unknown} */
export const revisionsCard = (detail, act) => html`<section class="revisions" aria-label="Revisions">
  <h2>Revisions</h2>
  ${detail.traffic && split(detail.traffic)}
  ${detail.revisions.map((each) => revision(each, detail, act))}
</section>`;

/** @param {NonNullable<Detail['traffic']>} traffic */
const split = ({ actual, wanted, routed }) => html`<div class="traffic" role="group" aria-label="Traffic">
  <div class="split"><i class="good" style=${{ flexGrow: 100 - actual }}></i><i class="busy" style=${{ flexGrow: actual }}></i></div>
  <div class="row">
    <span><b class="toned good">${Number((100 - actual).toFixed(4))}%</b> stable</span>
    <span class="muted push">${routed ? 'as routed' : 'by ready pods'}${wanted !== undefined && wanted !== actual && `, ${wanted}% wanted`}</span>
    <span class="push">candidate <b class="toned busy">${actual}%</b></span>
  </div>
</div>`;

/** @type {(revision: RevisionView, detail: Detail, act: Act) => unknown} */
function revision({ number, label, role, images, pods, current, digest }, { history }, act) {
  const unready = pods.filter(({ ready }) => !ready);
  const problem = unready.find(({ broken }) => broken) ?? unready[0];
  const outcome = history.find((entry) => entry.revision === digest)?.outcome;
  return html`<article key=${label} aria-label="Revision ${number ?? 'new'}">
    <div class="row">
      <b>${number ? `#${number}` : 'New'}</b><code>${images.join(', ')}</code>
      ${role === 'old' ? outcome && outcome !== 'Succeeded' && badge(outcome, 'plain') : badge(role)}
      ${number && !current && html`<button class="small push" aria-label="Go back to revision ${number}" onClick=${() => act('undo', number)}>Go back</button>`}
    </div>
    ${
      pods.length > 0 &&
      html`<details>
      <summary class="pods ${toneOf(role)}">
        ${pods.map(({ ready, broken }) => html`<i class=${ready ? '' : broken ? 'unready bad' : 'unready'}></i>`)}
        <span class="muted push">${pods.length - unready.length} of ${pods.length} ready</span>
      </summary>
      ${pods.map(({ name, state }) => html`<p><code>${name}</code> <span class="muted">${state}</span></p>`)}
    </details>`
    }
    ${problem && html`<p class="muted">${problem.name}: ${problem.state}</p>`}
  </article>`;
}

/** @param {Detail} detail */
export const releasesCard = (detail) => html`<section class="releases" aria-label="Releases">
  <h2>Releases</h2>
  ${detail.releases.map((each) => release(each, detail))}
</section>`;

/** @type {(release: Summary, detail: Detail) => unknown} */
function release({ id, images, startedAt, outcome, reason, authors, configChanges = [] }, detail) {
  const isLatestAttempt = detail.releases.find((each) => each.id === id)?.startedAt === startedAt;
  const place = {
    rollout: `${detail.namespace}/${detail.name}`,
    release: id,
    started: isLatestAttempt ? undefined : startedAt,
  };
  const what = [...images, ...configChanges.map(({ kind, name }) => `${kind} ${name}`)].join(', ');
  return html`<article key=${startedAt} aria-current=${detail.story?.startedAt === startedAt}>
    <div class="row"><a href=${addressOf(place)}><code>${what}</code></a>${badge(outcome ?? 'Running')}</div>
    <p class="muted">${moment(startedAt)}${authors && `, by ${authors.join(', ')}`}</p>
    ${reason && html`<p class="sentence">${reason}</p>`}
  </article>`;
}
