/**
 * What happened during a release, for whoever looks at it afterwards. No decision reads it. Every write of the status carries it,
 * so its marks and samples are short strings and not objects.
 */
import { z } from 'zod';

const traceSchema = z.object({
  name: z.string().describe('The name of the check.'),
  state: z.string().optional().describe('Its state after the last sample.'),
  message: z.string().optional().describe('What the last sample showed, if the check has failed or cannot measure.'),
  min: z.number().optional().describe('The lowest good value.'),
  max: z.number().optional().describe('The highest good value.'),
  advisory: z.boolean().optional().describe('It cannot hold or stop the release.'),
  samples: z.string().optional().describe('Some of its samples, each as second,verdict,value,stable’s value.'),
});
export type Trace = z.infer<typeof traceSchema>;

export const timelineSchema = z.object({
  revision: z.string().describe('The digest of the release’s candidate.'),
  startedAt: z.string().describe('When the release started. Seconds count from then.'),
  marks: z.array(z.string()).describe('Each change, as second, stage, step, share of requests, hold and its cause.'),
  checks: z.array(traceSchema).optional().describe('What each check measured.'),
});
export type Timeline = z.infer<typeof timelineSchema>;

/** Where a release stood from one second on. */
export interface Mark {
  second: number;
  stage: string;
  step: number;
  /** The candidate's percentage of ordinary requests. */
  share?: number;
  /** A value of `status.waiting.for`, or Stalled. */
  hold?: string;
  cause?: string;
}

export interface Point {
  second: number;
  /** `none` is a sample that could measure nothing. */
  verdict: 'ok' | 'bad' | 'none';
  value?: number;
  /** In a comparison, stable's value. */
  stable?: number;
}

const NOTHING = '-';

export function writeMark({ second, stage, step, share, hold, cause = '' }: Mark): string {
  return [second, stage, step, share ?? NOTHING, hold ?? NOTHING, cause].join(' ').replace(/( -)* $/, '');
}

export function readMark(text: string): Mark {
  const [second, stage = '', step, share, hold, ...cause] = text.split(' ');
  return {
    second: numberIn(second) ?? 0,
    stage,
    step: numberIn(step) ?? 1,
    share: numberIn(share),
    hold: hold === NOTHING ? undefined : hold,
    cause: cause.join(' ') || undefined,
  };
}

export function writePoints(points: Point[]): string | undefined {
  const texts = points.map(({ second, verdict, value, stable }) => [second, verdict, value, stable].join(','));
  return texts.map((text) => text.replace(/,+$/, '')).join(' ') || undefined;
}

export function readPoints(text: string | undefined): Point[] {
  return (text?.split(' ') ?? []).map((point) => {
    const [second, verdict, value, stable] = point.split(',');
    return {
      second: numberIn(second) ?? 0,
      verdict: verdict === 'ok' || verdict === 'bad' ? verdict : 'none',
      value: numberIn(value),
      stable: numberIn(stable),
    };
  });
}

export function isTimelineOf(timeline: Timeline, release: Pick<Timeline, 'revision' | 'startedAt'>): boolean {
  return timeline.startedAt === release.startedAt && timeline.revision === release.revision;
}

function numberIn(text: string | undefined): number | undefined {
  return text && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
