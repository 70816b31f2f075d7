/** The page of one Rollout: how it stands and why, what can be done, and the release on screen. */
import { addressOf, ageOf, badge, html, moment, readiness, toneOf, withTimes } from './parts.js';
import { releasesCard, revisionsCard } from './revisions.js';
import { timelineCard } from './timeline.js';

/** @import { Story } from '../../remote/story.ts' */
/** @import { Action } from '../api.ts' */
/** @import { Detail } from '../detail.ts' */
/** @typedef {(verb: Action['verb'], revision?: number) => void} Act */

const MARKS = { done: '✓', stopped: '✕', skipped: '»', current: '', pending: '' };
/** What gets a release past each thing that holds it, where its message does not say. */
const WAYS_ON = /** @type {Record<string, string>} */ ({
  Freeze:
    'It goes on when the freeze ends or is lifted. Skip waives the freeze for this release, and Abort still works.',
  Window: 'It starts by itself then. Skip starts it now.',
  Group: 'The members of a group take each step together.',
  Resume: 'Resume lets it go on.',
  Check: 'Skip waives the checks that hold it.',
});

/** @type {(detail: Detail, act: Act, isOpen: (verb: Action['verb']) => boolean, changes: unknown) => unknown} */
export function rolloutPage(detail, act, isOpen, changes) {
  const { story, isPast, group, policy } = detail;
  const facts = [
    detail.workload,
    `${detail.styleName} style`,
    group && `group ${group}`,
    policy && `policy ${policy.name}`,
  ];
  return html`<header class="row">
      <div>
        <div class="row"><h1 tabindex="-1">${detail.name}</h1><span aria-live="polite">${badge(detail.standing)}</span>${readiness(detail)}</div>
        <p class="muted">${facts.filter(Boolean).join(' · ')}</p>
      </div>
      ${!isPast && html`<div class="row push actions">${buttons(detail, act, isOpen)}</div>`}
    </header>
    ${isPast ? past(detail) : present(detail)}
    <div class="columns ${detail.verbs.includes('approve') && !isPast ? 'deciding' : ''}">
      <div>${story && timelineCard(story)}${detail.releases.length > 0 && releasesCard(detail)}</div>
      <div>${changes}${!isPast && revisionsCard(detail, act)}${!isPast && policy && policyCard(policy)}</div>
    </div>`;
}

/**
 * Every button keeps its place, so that an update never slides another one under the pointer.
 * @type {(detail: Detail, act: Act, isOpen: (verb: Action['verb']) => boolean) => unknown}
 */
function buttons({ verbs, paused, containers, state }, act, isOpen) {
  /** @type {[Action['verb'], string, boolean, string?][]} */
  const all = [
    ['set-image', 'Set image', containers.length > 0],
    [paused ? 'resume' : 'pause', paused ? 'Resume' : 'Pause', true],
    ['retry', 'Retry', verbs.includes('retry')],
    ['skip', 'Skip', verbs.includes('skip')],
    ['promote-full', 'Promote', verbs.includes('promote-full')],
    ['abort', 'Abort', verbs.includes('abort'), 'danger'],
    ['approve', 'Approve', verbs.includes('approve'), state === 'AwaitingApproval' ? 'approve primary' : 'approve'],
  ];
  // Unlike disabled, aria-disabled lets a button keep the keyboard's focus.
  return all.map(([verb, label, applies, kind]) => {
    const enabled = applies && isOpen(verb);
    return html`<button class=${kind} aria-disabled=${!enabled} onClick=${() => enabled && act(verb)}>${label}</button>`;
  });
}

/** @param {Detail} detail */
function present(detail) {
  const { story, state, standing, members } = detail;
  const isAborted = state === 'Aborted' || state === 'Aborting';
  // The message repeats the reason, which has a line of its own.
  const next = detail.message.replace(`${story?.reason}. `, '').replace(`aborting (${story?.reason})`, 'going back');
  return html`<section aria-label="State">
    ${(!isAborted || !story?.abort || standing === 'Down') && headline(detail)}
    ${isAborted && story?.abort && aborted(story, next)}
    ${members.length > 0 && html`<ul class="members" aria-label="Group">${members.map((each) => member(each, detail))}</ul>`}
    ${detail.verbs.includes('approve') && sharedApproval(members)}
    <ol class="steps" aria-label="Steps">
      ${detail.steps.map(
        (
          { state, pods, traffic, gate },
          i,
        ) => html`<li class=${state} aria-current=${state === 'current' ? 'step' : undefined}>
        <span class="mark" role="img" aria-label="Step ${i + 1}, ${state}">${MARKS[state] || i + 1}</span>
        ${traffic === 'traffic by pods' ? html`<b>${pods}</b>` : html`<b>${traffic}</b><span>${pods}</span>`}<span class="muted">${gate}</span>
      </li>`,
      )}
    </ol>
  </section>`;
}

/** @param {Detail['members']} members */
function sharedApproval(members) {
  const names = members.filter(({ state }) => state === 'AwaitingApproval').map(({ name }) => name);
  if (names.length === 0) return undefined;
  return html`<p class="callout plain">Approve also approves ${names.join(', ')}, if you have that right. Each has its changes on its own page.</p>`;
}

/** @param {Detail} detail */
function headline({ standing, summary, since, waiting, revisions, namespace }) {
  const isShort = standing === 'Down' || standing === 'Degraded';
  const unready = revisions.flatMap(({ pods }) => pods).filter(({ ready }) => !ready);
  const pod = isShort ? (unready.find(({ broken }) => broken) ?? unready[0]) : undefined;
  const note = pod
    ? html`Pod ${pod.name}: ${pod.state}. For more, run <code>kubectl describe pod -n ${namespace} ${pod.name}</code>`
    : WAYS_ON[waiting?.for ?? ''];
  return html`<div class="callout ${toneOf(standing)}">
    <div class="row"><p class="headline sentence">${withTimes(summary)}</p>${since && standing !== 'Progressing' && html`<span class="nowrap">for ${ageOf(since)}</span>`}</div>
    ${note && html`<p>${note}</p>`}
  </div>`;
}

/** @type {(story: Story, next?: string) => unknown} */
function aborted({ abort, reason = '', startedAt }, next) {
  const { second = 0, step, share, by } = abort ?? {};
  const place = [step && ` at step ${step}`, share && `, with ${share}% of traffic`].filter(Boolean).join('');
  return html`<div class="callout bad">
    <div class="row">
      <p class="headline">Aborted ${by ? `by ${by}` : 'automatically'}${place}</p>
      <span>${moment(new Date(Date.parse(startedAt) + second * 1000).toISOString())}</span>
    </div>
    ${!by && html`<p class="cause sentence">${withTimes(reason)}</p>`}
    ${next && html`<p class="sentence">${next}</p>`}
  </div>`;
}

/** @param {Detail} detail */
function past({ story, namespace, name }) {
  const words = story ? 'This is an earlier release.' : 'That release is no longer in the history.';
  const ending =
    story?.endedAt &&
    html`<p class="row">${badge(story.outcome ?? '')}${moment(story.endedAt)}<span>${story.reason}</span></p>`;
  return html`<section aria-label="State">
    <p class="callout plain">${words} <a href=${addressOf({ rollout: `${namespace}/${name}` })}>See ${name} as it is now</a></p>
    ${story?.abort ? aborted(story) : ending}
  </section>`;
}

/** @type {(member: Detail['members'][number], detail: Detail) => unknown} */
const member = ({ name, standing, summary }, { namespace }) => html`<li key=${name} class="row">
  <span class="muted">With</span><a href=${addressOf({ rollout: `${namespace}/${name}` })}>${name}</a>${badge(standing)}
  <span class="muted">${withTimes(summary)}</span>
</li>`;

/** @param {NonNullable<Detail['policy']>} policy */
function policyCard({ name, generation, enforced, terms, overruled }) {
  const given = terms.filter(({ from }) => from !== 'Rollout');
  return html`<section class="policy" aria-label="Policy">
    <div class="row"><h2>Policy ${name}</h2>${enforced && badge('Enforced')}<span class="muted push">generation ${generation}</span></div>
    ${overruled.length > 0 && html`<p>It overrules the Rollout’s own ${overruled.join(', ')}.</p>`}
    <details>
      <summary>It sets ${given.map(({ field }) => field).join(', ') || 'nothing'}</summary>
      ${given.map(({ field, value }) => html`<p><b>${field}</b> <code>${JSON.stringify(value)}</code></p>`)}
    </details>
  </section>`;
}
