/** The questions that are asked before a verb. A dialog stays open, with what was typed, until the verb is taken. */
import { html } from './parts.js';

/** @import { Action } from '../api.ts' */
/** @import { Detail } from '../detail.ts' */
/** @typedef {{ action: Action, seen: Detail, error?: string }} Question What was asked for, and what was on screen then. */

const WAYS_BACK = {
  AtOnce: 'It has been stable, so every pod gets it at once, with no steps.',
  BySteps: 'Sluice has never seen this revision work, so it takes the steps like any new release.',
  AfterRetry: 'This revision was aborted. It gets no pod until someone retries it, and then it takes the steps.',
};

/**
 * The question, what follows from it, and the button that agrees. Other verbs ask nothing.
 * @param {Question} question
 */
export function wordsOf({ action: { verb, revision }, seen }) {
  const { name, step, revisions, state, waiting, story, members } = seen;
  const others = members.map((member) => member.name).join(', ');
  const withOthers = others && ` This also aborts what is being released of ${others}, in the same group.`;
  const { images = [], wayBack = 'BySteps' } = revisions.find(({ number }) => number === revision) ?? {};
  const ends = step && !story?.endedAt ? ' This ends the release that is running.' : '';
  /** @type {Partial<Record<Action['verb'], [string, string, string]>>} */
  const questions = {
    abort:
      state === 'Aborted'
        ? [`Close the release of ${name}?`, 'The stable template that was written back stays.', 'Close release']
        : [
            `Abort the release of ${name}?`,
            `Pods and traffic return to the stable revision.${withOthers}`,
            'Abort release',
          ],
    skip:
      waiting?.for === 'Freeze'
        ? [`Release ${name} during the freeze?`, 'The freeze no longer holds this release.', 'Skip freeze']
        : [
            `Skip what holds step ${step}?`,
            'Its checks and a closed release window no longer hold it. A pause still does.',
            'Skip checks',
          ],
    'promote-full': [
      `Promote ${name} fully?`,
      'Every pod gets the candidate, with no more pauses or checks.',
      'Promote fully',
    ],
    undo: [`Go back to revision ${revision}?`, `It has ${images.join(', ')}. ${WAYS_BACK[wayBack]}${ends}`, 'Go back'],
    'set-image': [`Set the image of ${name}`, `A new image starts a release.${ends}`, 'Start release'],
  };
  return questions[verb];
}

/** @param {HTMLDialogElement | null} element */
function showModal(element) {
  element?.showModal();
}

export function closeDialog() {
  document.querySelector('dialog')?.close();
}

/**
 * @param {Question} question
 * @param {Detail} now
 * @param {boolean} isPending
 * @param {{ agree: (action: Action) => void, change: (question: Question | undefined) => void }} on
 */
export function dialog(question, now, isPending, { agree, change }) {
  const { action, seen, error } = question;
  const [title, consequence, agreement] = wordsOf(question) ?? [];
  const containers = action.verb === 'set-image' ? seen.containers : [];
  const isOvertaken = (action.verb === 'set-image' || action.verb === 'undo') && now.template !== action.template;
  const isOpen = !isPending && !isOvertaken;
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  const submit = (event) => {
    event.preventDefault();
    if (!isOpen) return;
    const images = [...event.currentTarget.querySelectorAll('input')]
      .filter(({ value, defaultValue }) => value.trim() !== defaultValue)
      .map(({ name, value }) => `${name}=${value.trim()}`);
    if (containers.length > 0 && images.length === 0)
      change({ ...question, error: 'no image is changed; edit one, or cancel' });
    else agree({ ...action, images });
  };
  const goOn = () => change({ seen: now, action: { ...action, template: now.template } });
  return html`<dialog ref=${showModal} aria-labelledby="question" onClose=${() => change(undefined)}>
    <form onSubmit=${submit}>
      <h2 id="question">${title}</h2>
      <p>${consequence}</p>
      ${containers.map(({ name, image }) => html`<label key=${name}>${name}<input name=${name} defaultValue=${image} autocapitalize="none" spellcheck=${false} /></label>`)}
      ${isOvertaken && !isPending ? overtaken(now, goOn) : error && html`<p class="callout bad sentence" role="alert">${error}</p>`}
      <div class="row end">
        <button type="button" onClick=${closeDialog}>${isPending ? 'Close' : 'Cancel'}</button>
        <button class=${containers.length > 0 ? 'primary' : 'primary danger'} aria-disabled=${!isOpen}>${isPending ? 'Sending…' : agreement}</button>
      </div>
    </form>
  </dialog>`;
}

/** @type {(now: Detail, goOn: () => void) => unknown} */
function overtaken({ story, template, workload, containers }, goOn) {
  const author = story?.revision === template ? story?.authors?.at(-1) : undefined;
  return html`<div class="callout warn" role="alert">
    <p>${author ?? 'Someone'} has changed ${workload} since you opened this. It now has ${containers.map(({ image }) => image).join(', ')}.</p>
    <p><button type="button" class="small" onClick=${goOn}>Replace their change</button></p>
  </div>`;
}
