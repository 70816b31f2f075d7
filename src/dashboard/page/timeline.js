/** One release along a line of time: its steps, the candidate's share, each check, and who did what. */
import { badge, clockOf, html, lengthOf, toneOf, withTimes } from './parts.js';

/** @import { Mark, Point } from '../../api/timeline.ts' */
/** @import { CheckStory, Happening, Story } from '../../remote/story.ts' */
/** @typedef {{ name: string, short: string, tone: string, from: number, to: number, left: number, width: number }} Stretch */
/** @typedef {{ stretches: Stretch[], x: (second: number) => number, end: number, abort: number | undefined }} Axis */

const HEIGHT = { share: 52, values: 76, verdicts: 18 };
/** Room for a dot at the edge of a chart. */
const MARGIN = 6;
/** A small share should look small, even if it is the largest so far. */
const LEAST_SCALE = 25;
const STAGES = /** @type {Record<string, [string, string]>} */ ({
  Starting: ['Start', 'plain'],
  Promoting: ['Promotion', 'good'],
  Rolling: ['Promotion', 'good'],
  Aborting: ['Abort', 'bad'],
  Aborted: ['Abort', 'bad'],
  SteppingBack: ['Back', 'warn'],
  Reverting: ['Back', 'warn'],
  Leaving: ['Leaving', 'warn'],
});

/** @param {Story} story */
export function timelineCard(story) {
  const { marks, checks, happenings } = story;
  const startMs = Date.parse(story.startedAt);
  const axis = axisOf(story, startMs);
  return html`<section class="timeline" aria-label="Timeline">
    <div class="row"><h2>Timeline</h2><span class="muted push">release <code>${story.id}</code> · ${lengthOf(axis.end)}</span></div>
    ${
      marks.length === 0
        ? html`<p class="muted">The steps and samples of this release are not kept.</p>`
        : html`${stepLane(axis)}${shareLane(marks, axis)}${checks.map((check) => checkLane(check, axis))}
          <div class="row muted ends"><span>${clockOf(startMs)}</span><span class="push">${story.endedAt ? clockOf(startMs + axis.end * 1000) : 'now'}</span></div>`
    }
    <ol class="happenings" aria-label="What happened, the latest first">
      ${happenings.toReversed().map((each) => happening(each, startMs))}
    </ol>
  </section>`;
}

/**
 * A step's width grows with the logarithm of its length, so that a night's wait leaves room for the minute that went wrong.
 * @type {(story: Story, startMs: number) => Axis}
 */
function axisOf({ marks, endedAt, abort }, startMs) {
  const untilMs = endedAt ? Date.parse(endedAt) : Date.now();
  const end = Math.max(Math.floor((untilMs - startMs) / 1000), marks.at(-1)?.second ?? 0);
  const named = marks.flatMap(({ stage, step, second }) => {
    const [name, tone] = stage === 'Stepping' ? [`Step ${step}`, 'busy'] : (STAGES[stage] ?? []);
    return name && tone ? [{ name, short: stage === 'Stepping' ? `${step}` : '', tone, from: second }] : [];
  });
  const begun = named.filter(({ name }, i) => name !== named[i - 1]?.name);
  // The last second is a whole one, so that what happened in it has a place.
  const spans = begun
    .map((each, i) => ({ ...each, to: begun[i + 1]?.from ?? end + 1 }))
    .filter(({ from, to }) => to > from);
  const weights = spans.map(({ from, to }) => Math.log(to - from + 2));
  /** @param {number} count */
  const sum = (count) => weights.slice(0, count).reduce((soFar, weight) => soFar + weight, 0);
  const unit = 100 / sum(spans.length);
  const stretches = spans.map((span, i) => ({ ...span, left: unit * sum(i), width: unit * (weights[i] ?? 0) }));
  /** @param {number} second */
  const x = (second) => {
    const within = stretches.findLast(({ from }) => from <= second);
    return within ? within.left + within.width * Math.min((second - within.from) / (within.to - within.from), 1) : 0;
  };
  return { stretches, x, end, abort: abort?.second };
}

/** @param {Axis} axis */
const stepLane = ({ stretches, end }) => html`<ol class="stretches" aria-label="Time in each step">
  ${stretches.map(({ name, short, tone, from, to, width }) => {
    const length = lengthOf(Math.min(to, end) - from);
    return html`<li class=${tone} style=${{ width: `${width}%` }} title="${name}: ${length}">
      <b class="long">${name}</b><b class="short" aria-hidden="true">${short}</b><span class="long">${length}</span>
    </li>`;
  })}
</ol>`;

/** @type {(axis: Axis, height: number, label: string, contents: unknown) => unknown} */
const chart = (
  { stretches, x, abort },
  height,
  label,
  contents,
) => html`<svg height=${height} role="img" aria-label=${label}>
  ${stretches.map(({ left }) => html`<line class="rule" x1="${left}%" x2="${left}%" y2="100%" />`)}
  <line class="rule" x2="100%" y1="100%" y2="100%" />
  ${abort !== undefined && html`<line class="abort" x1="${x(abort)}%" x2="${x(abort)}%" y2="100%" />`}
  ${contents}
</svg>`;

/** @type {(y: number, text: string, kind?: string) => unknown} */
const tick = (y, text, kind = '') => html`<text class="tick ${kind}" x="-8" y=${y + 4}>${text}</text>`;

/** @type {(marks: Mark[], axis: Axis) => unknown} */
function shareLane(marks, axis) {
  const shares = marks.map(({ share = 0 }) => share).filter((share, i, all) => share !== all[i - 1]);
  const most = Math.max(...shares);
  const levels = marks.flatMap(({ second, share }, i) => {
    if (share === marks[i - 1]?.share || !share) return [];
    const next = marks.slice(i).find((mark) => mark.share !== share);
    const [left, right] = [axis.x(second), next ? axis.x(next.second) : 100];
    return [
      {
        share,
        left,
        width: right - left,
        y: HEIGHT.share - Math.max(((HEIGHT.share - 16) * share) / Math.max(most, LEAST_SCALE), 2),
      },
    ];
  });
  const bars = levels
    .filter(({ width }) => width > 0)
    .map(
      ({
        share,
        left,
        width,
        y,
      }) => html`<rect class="area" x="${left}%" width="${width}%" y=${y} height=${HEIGHT.share - y} />
      <line class="series" x1="${left}%" x2="${left + width}%" y1=${y} y2=${y} />
      ${width > 9 && html`<text class="level" x="${left + width / 2}%" y=${y - 5}>${share}%</text>`}`,
    );
  return html`<article class="busy" aria-label="Share of traffic">
    <div class="row"><h3>Candidate’s traffic</h3><span class="muted push">highest ${most}%</span></div>
    ${chart(axis, HEIGHT.share, `Shares in turn: ${shares.join('%, ')}%`, bars)}
  </article>`;
}

/** @type {(check: CheckStory, axis: Axis) => unknown} */
function checkLane(check, axis) {
  const { name, state = 'NotRun', advisory, min, max, points, message } = check;
  const tone = advisory && toneOf(state) === 'bad' ? 'warn' : toneOf(state);
  const last = points.findLast(({ value }) => value !== undefined);
  const isCompared = points.some(({ stable }) => stable !== undefined);
  /** @param {number} [value] */
  const figure = (value = 0) => (isCompared ? `${Number((100 * value).toPrecision(3))}%` : `${value}`);
  const limits = [min !== undefined && `min ${min}`, max !== undefined && `max ${max}`].filter(Boolean).join(', ');
  // Each figure has the colour of its line.
  const against = isCompared
    ? html`<span class="toned good">stable ${figure(last?.stable)}</span>`
    : html`<span class="muted">${limits}</span>`;
  return html`<article key=${name} class=${tone} aria-label="Check ${name}">
    <div class="row">
      <h3>${name}</h3>${badge(state, tone)}${advisory && html`<span class="muted">advisory</span>`}
      <span class="push">${last && html`<b class="toned ${last.verdict === 'bad' ? 'bad' : 'busy'}">${figure(last.value)}</b> `}${against}</span>
    </div>
    ${points.length > 0 && (last ? valueChart(check, axis, figure) : verdictChart(points, axis))}
    ${message && html`<p class="muted sentence">${message}</p>`}
  </article>`;
}

/** @type {(point: Point, axis: Axis, y: number, text?: string) => unknown} */
const dot = ({ second, verdict }, { x }, y, text = verdict) =>
  html`<circle class=${verdict} cx="${x(second)}%" cy=${y} r=${verdict === 'bad' ? 4 : 2.5}><title>${text}, after ${lengthOf(second)}</title></circle>`;

/** @type {(points: Point[], axis: Axis) => unknown} */
function verdictChart(points, axis) {
  const dots = points.map((point) => dot(point, axis, HEIGHT.verdicts / 2));
  return chart(axis, HEIGHT.verdicts, `Samples: ${points.map(({ verdict }) => verdict).join(', ')}`, dots);
}

/** @type {(check: CheckStory, axis: Axis, figure: (value?: number) => string) => unknown} */
function valueChart({ points, min, max }, axis, figure) {
  const bounds = [min, max].filter((bound) => bound !== undefined);
  const all = [...bounds, ...points.flatMap(({ value, stable }) => [value, stable])].filter((n) => n !== undefined);
  // With no limit to give it a scale, a chart that did not begin at 0 would make any difference look large.
  const [low, high] = [Math.min(...all, bounds.length > 0 ? Infinity : 0), Math.max(...all)];
  /** @param {number} value */
  const y = (value) => MARGIN + (HEIGHT.values - 2 * MARGIN) * (high === low ? 0.5 : (high - value) / (high - low));
  /** @param {'value' | 'stable'} side A sample without a value leaves a gap. */
  const series = (side) =>
    points.map((point, i) => {
      const before = points[i - 1];
      const [from, to] = [before?.[side], point[side]];
      if (!before || from === undefined || to === undefined) return undefined;
      return html`<line class="series ${side}" x1="${axis.x(before.second)}%" x2="${axis.x(point.second)}%" y1=${y(from)} y2=${y(to)} />`;
    });
  /** @param {number} value */
  const brief = (value) => figure(Number(value.toPrecision(4)));
  const extremes = [...new Set([low, high])].filter((value) =>
    bounds.every((bound) => Math.abs(y(bound) - y(value)) > 12),
  );
  const values = points.map(({ value }) => (value === undefined ? 'none' : figure(value)));
  return chart(axis, HEIGHT.values, `Values: ${values.join(', ')}`, [
    extremes.map((value) => tick(y(value), brief(value))),
    bounds.map(
      (bound) =>
        html`<line class="limit" x2="100%" y1=${y(bound)} y2=${y(bound)} />${tick(y(bound), brief(bound), 'limit')}`,
    ),
    series('stable'),
    series('value'),
    points.map((point, i) =>
      point.value === undefined
        ? dot({ ...point, verdict: point.verdict === 'bad' ? 'bad' : 'none' }, axis, HEIGHT.values, 'no value')
        : dot(point, axis, y(point.value), values[i]),
    ),
  ]);
}

/** @type {(happening: Happening, startMs: number) => unknown} */
const happening = ({ second, text, by, tone = 'plain' }, startMs) => html`<li class=${tone}>
  <time class="muted nowrap">${clockOf(startMs + second * 1000)}</time><p>${by && html`<b>${by}</b> `}${withTimes(text)}</p>
</li>`;
