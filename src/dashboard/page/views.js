/** The two pages, as functions of the view. Preact keeps every value text. */
import htm from 'htm';
import { h } from 'preact';

/** @import { CheckView, Overview, RevisionView, View } from '../../remote/view.ts' */
/** @typedef {(verb: import('../api.ts').Action['verb'], revision?: number) => void} Act */

export const html = /** @type {typeof htm.default} */ (/** @type {unknown} */ (htm)).bind(h);

const TONES = Object.entries({
  good: ['Healthy', 'Passed', 'Succeeded', 'stable'],
  busy: ['Progressing', 'Pending', 'candidate'],
  warn: ['AwaitingApproval', 'Paused', 'RollingBack', 'RolledBack', 'NoData'],
  bad: ['Stalled', 'Aborting', 'Aborted', 'Failed', 'Error'],
});
const STYLES = { Partition: 'partition', Canary: 'canary', BlueGreen: 'blue-green' };
const MARKS = { done: '✓', stopped: '✕', skipped: '»', current: '', pending: '' };
const CHART = { width: 240, height: 44 };

/** @param {string} word */
const toneOf = (word) => TONES.find(([, words]) => words.includes(word))?.[0] ?? '';

/** @param {string} word */
const badge = (word) =>
  html`<span class="badge ${toneOf(word)}">${word.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}</span>`;

/** @param {Overview} overview The page has a button for the command that the message suggests. */
const messageOf = ({ message, waiting }) => (waiting?.command ? message.replace(`: ${waiting.command}`, '') : message);

/** @type {(list: Overview[], namespace: string | undefined, filter: string, onFilter: (text: string) => void) => unknown} */
export const listPage = (list, namespace, filter, onFilter) => {
  const shown = list.filter((item) =>
    `${item.namespace}/${item.name} ${item.state}`.toLowerCase().includes(filter.toLowerCase()),
  );
  /** @param {{ currentTarget: HTMLInputElement }} event */
  const onInput = (event) => onFilter(event.currentTarget.value);
  return html`<header class="row">
      <div><h1>Rollouts</h1><p class="muted">${list.length} in ${namespace ? `namespace ${namespace}` : 'all namespaces'}</p></div>
      <input class="push" type="search" aria-label="Filter" placeholder="Filter by name or state" value=${filter} onInput=${onInput} />
    </header>
    <section>
      ${
        shown.length === 0
          ? html`<p class="muted">No Rollouts here${filter && ' match the filter'}.</p>`
          : html`<table>
        <thead><tr><th>Rollout</th><th>State</th><th>Steps</th><th>Traffic</th><th>Message</th></tr></thead>
        <tbody>${shown.map(
          (item) => html`<tr key="${item.namespace}/${item.name}">
          <td><a href="#/${item.namespace}/${item.name}">${item.name}</a><p class="muted nowrap">${item.namespace} · ${STYLES[item.style]}</p></td>
          <td>${badge(item.state)}</td>
          <td><div class="segments" role="img" aria-label=${item.step ? `Step ${item.step} of ${item.steps.length}` : 'No release'}>
            ${item.steps.map(({ state }) => html`<i class=${state}></i>`)}
          </div></td>
          <td>${item.weight === undefined ? '–' : `${item.weight}%`}</td>
          <td class="muted">${messageOf(item)}</td>
        </tr>`,
        )}</tbody>
      </table>`
      }
    </section>`;
};

/** @type {(view: View, act: Act) => unknown} */
export const rolloutPage = (view, act) => html`<header class="row">
    <div>
      <div class="row"><h1>${view.name}</h1>${badge(view.state)}</div>
      <p class="muted">${view.workload} · ${STYLES[view.style]} style</p>
    </div>
    <div class="row push">${buttons(view, act)}</div>
  </header>
  <section aria-label="Steps">
    <p class="message ${toneOf(view.state)}" aria-live="polite">${messageOf(view)}</p>
    <ol class="steps">
      ${view.steps.map(
        (
          { state, pods, traffic, gate },
          i,
        ) => html`<li class=${state} aria-current=${state === 'current' ? 'step' : undefined}>
        <span class="mark" role="img" aria-label="Step ${i + 1}, ${state}">${MARKS[state] || i + 1}</span>
        <b>${traffic}</b><span>${pods}</span><span class="muted">${gate}</span>
      </li>`,
      )}
    </ol>
  </section>
  <div class="columns">
    <div>
      ${view.traffic && split(view.traffic)}
      <section aria-label="Revisions"><h2>Revisions</h2>${view.revisions.map((each) => revision(each, view, act))}</section>
    </div>
    ${view.checks.length > 0 && html`<section aria-label="Checks"><h2>Checks</h2>${view.checks.map(check)}</section>`}
  </div>
  ${view.history.length > 0 && history(view)}`;

/**
 * Every button keeps its place, so that an update never slides another one under the pointer.
 * @type {(view: View, act: Act) => unknown}
 */
const buttons = ({ verbs, paused, containers }, act) => {
  /** @type {[Parameters<Act>[0], string, boolean, string?][]} */
  const all = [
    ['set-image', 'Set image', containers.length > 0],
    [paused ? 'resume' : 'pause', paused ? 'Resume' : 'Pause', true],
    ['retry', 'Retry', verbs.includes('retry')],
    ['skip', 'Skip', verbs.includes('skip')],
    ['promote-full', 'Promote', verbs.includes('promote-full')],
    ['abort', 'Abort', verbs.includes('abort'), 'danger'],
    ['approve', 'Approve', verbs.includes('approve'), 'primary'],
  ];
  // Unlike disabled, aria-disabled lets a button keep the keyboard's focus.
  return all.map(
    ([verb, label, enabled, kind]) =>
      html`<button class=${kind} aria-disabled=${!enabled} onClick=${() => enabled && act(verb)}>${label}</button>`,
  );
};

/** @param {NonNullable<View['traffic']>} traffic */
const split = ({ actual, wanted, routed }) => html`<section aria-label="Traffic">
  <div class="row">
    <h2>Traffic</h2>
    <span class="muted push">${routed ? 'as routed' : 'by ready pods'}${wanted !== undefined && ` · ${wanted}% wanted`}</span>
  </div>
  <div class="split"><i class="good" style=${{ flexGrow: 100 - actual }}></i><i class="busy" style=${{ flexGrow: actual }}></i></div>
  <div class="row"><span><b class="figure good">${100 - actual}%</b> stable</span><span class="push">candidate <b class="figure busy">${actual}%</b></span></div>
</section>`;

/** @type {(revision: RevisionView, view: View, act: Act) => unknown} */
const revision = ({ number, label, role, images, pods, current, digest }, { history, configChanges }, act) => {
  const unready = pods.filter(({ ready }) => !ready);
  const problem = unready.find(({ broken }) => broken) ?? unready[0];
  const outcome = history.find((entry) => entry.revision === digest)?.outcome;
  return html`<article key=${label} aria-label="Revision ${number ?? 'new'}">
    <div class="row">
      <b>${number ? `#${number}` : 'New'}</b><code>${images.join(', ')}</code>${role === 'old' ? outcome && outcome !== 'Succeeded' && badge(outcome) : badge(role)}
      <span class="muted push">${pods.length > 0 && `${pods.length - unready.length} of ${pods.length} ready`}</span>
      ${number && !current && html`<button class="small" aria-label="Go back to revision ${number}" onClick=${() => act('undo', number)}>Go back</button>`}
    </div>
    ${role === 'candidate' && configuration(configChanges)}
    ${
      pods.length > 0 &&
      html`<details>
      <summary class="pods ${toneOf(role)}" aria-label="Pods">
        ${pods.map(({ ready, broken }) => html`<i class=${ready ? '' : broken ? 'unready bad' : 'unready'}></i>`)}
      </summary>
      ${pods.map(({ name, state }) => html`<p><code>${name}</code> <span class="muted">${state}</span></p>`)}
    </details>`
    }
    ${problem && html`<p class="muted">${problem.name}: ${problem.state}</p>`}
  </article>`;
};

/** @param {View['configChanges']} changes */
const configuration = (changes = []) =>
  changes.map(({ kind, name, keys }) => html`<p class="muted">${kind} ${name}: <code>${keys.join(', ')}</code></p>`);

/** @param {CheckView} check */
const check = (check) => html`<article key=${check.name} aria-label="Check ${check.name}">
  <div class="row">
    <b>${check.name}</b>${badge(check.state)}<b class="push">${check.value}</b>
    ${check.min !== undefined && html`<span class="muted">min ${check.min}</span>`}
    ${check.max !== undefined && html`<span class="muted">max ${check.max}</span>`}
  </div>
  ${chart(check)}
  <p class="muted">${check.message}</p>
</article>`;

/** @param {CheckView} check */
function chart({ recent = [], min, max, state }) {
  const values = recent.map(({ value }) => value);
  if (values.length === 0) return undefined;
  const bounds = [min, max].filter((bound) => typeof bound === 'number');
  const [low, high] = [Math.min(...values, ...bounds), Math.max(...values, ...bounds)];
  /** @param {number} value */
  const y = (value) => 3 + (CHART.height - 10) * (high === low ? 0.5 : (high - value) / (high - low));
  const line = values.length === 1 ? [...values, ...values] : values;
  const points = line.map((value, i) => `${(CHART.width * i) / (line.length - 1)},${y(value)}`).join(' ');
  return html`<svg class=${toneOf(state)} viewBox="0 0 ${CHART.width} ${CHART.height}" preserveAspectRatio="none" role="img" aria-label="Recent values: ${values.join(', ')}">
    <polygon points="0,${CHART.height} ${points} ${CHART.width},${CHART.height}" />
    ${bounds.map((bound) => html`<line x2=${CHART.width} y1=${y(bound)} y2=${y(bound)} />`)}
    <polyline points=${points} />
  </svg>`;
}

/** @param {View} view */
const history = (view) => html`<section aria-label="History">
  <h2>History</h2>
  <table>
    <thead><tr><th>Images</th><th>Outcome</th><th>Ended</th><th>Notes</th></tr></thead>
    <tbody>${view.history.map(
      ({ images, outcome = '', endedAt = '', reason, authors, decisions = [], configChanges }) => html`<tr>
      <td><code>${images.join(', ')}</code>${configuration(configChanges)}</td>
      <td>${badge(outcome)}</td>
      <td class="nowrap">${new Date(endedAt).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}</td>
      <td class="muted">${[authors && `changed by ${authors.join(', ')}`, ...decisions.map(({ verb, step, by }) => `${verb} at step ${step} by ${by}`), reason].filter(Boolean).join('; ')}</td>
    </tr>`,
    )}</tbody>
  </table>
</section>`;
