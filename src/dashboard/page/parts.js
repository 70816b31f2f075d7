/** The small pieces that every part of the page is made of. Preact keeps every value text. */
import htm from 'htm';
import { h } from 'preact';

export const html = /** @type {typeof htm.default} */ (/** @type {unknown} */ (htm)).bind(h);

const TONES = Object.entries({
  good: ['Healthy', 'Passed', 'Succeeded', 'stable'],
  busy: ['Progressing', 'Pending', 'Running', 'candidate'],
  warn: ['AwaitingApproval', 'Paused', 'Frozen', 'Degraded', 'RollingBack', 'RolledBack', 'NoData'],
  bad: ['Down', 'Stalled', 'Blocked', 'Aborting', 'Aborted', 'Failed', 'Error'],
});
const TIME = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;
// Making one of these takes longer than drawing the page.
const CLOCK = new Intl.DateTimeFormat([], { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat([], { month: 'short', day: 'numeric' });

/** @param {string} word */
export const toneOf = (word) => TONES.find(([, words]) => words.includes(word))?.[0] ?? 'plain';

/** @type {(word: string, tone?: string) => unknown} */
export const badge = (word, tone = toneOf(word)) =>
  html`<span class="badge ${tone}">${word.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}</span>`;

/** @param {number} seconds */
export function lengthOf(seconds) {
  const [s, min, hours] = [1, 60, 3600].map((unit) => Math.max(Math.floor(seconds / unit), 0));
  if (!min) return `${s} s`;
  if (!hours) return min < 10 && seconds % 60 >= 1 ? `${min} min ${Math.floor(seconds % 60)} s` : `${min} min`;
  return hours < 48 ? `${hours} h${min % 60 ? ` ${min % 60} min` : ''}` : `${Math.floor(hours / 24)} days`;
}

/** @param {string} time */
export const ageOf = (time) => lengthOf((Date.now() - Date.parse(time)) / 1000);

/**
 * In the reader's own zone, and with the day unless that is today.
 * @param {number} ms
 */
export function clockOf(ms) {
  const isToday = new Date(ms).toDateString() === new Date().toDateString();
  return isToday ? CLOCK.format(ms) : `${DAY.format(ms)}, ${CLOCK.format(ms)}`;
}

/** @param {string} time */
export function moment(time) {
  const ms = Date.parse(time);
  if (Number.isNaN(ms)) return time;
  const distance = ms > Date.now() ? `in ${lengthOf((ms - Date.now()) / 1000)}` : `${ageOf(time)} ago`;
  return html`<time datetime=${time} title=${time}>${clockOf(ms)} (${distance})</time>`;
}

/**
 * A message, with a countdown for each time in it.
 * @param {string} text
 */
export const withTimes = (text) => text.split(TIME).map((part, i) => (i % 2 ? moment(part) : part));

/** @param {import('../../remote/standing.ts').Standing} standing */
export function readiness({ ready }) {
  if (!ready) return undefined;
  const tone = ready.pods >= ready.wanted ? '' : ready.pods === 0 ? 'toned bad' : 'toned warn';
  return html`<span class="nowrap ${tone}">${ready.pods}/${ready.wanted} ready</span>`;
}

/**
 * An address of this page. A slash is left as it is, since people read and type these.
 * @param {Record<string, string | undefined>} parameters
 */
export function addressOf(parameters) {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given).toString().replaceAll('%2F', '/')}` : './';
}
