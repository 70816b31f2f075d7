/** The input on which a metric source's script, or a notifier's, is tried, and what it must return. */
import { z } from 'zod';
import { metricSourceSchema } from '../api/catalog.ts';
import { noticeRequestSchema, noticeResultSchema, queryRequestSchema, queryResultSchema } from '../api/exchange.ts';
import { WINDOW_SECONDS } from '../checks/sources/scripted.ts';

const text = z.string('expected a string');
const seconds = z.number('expected a number of seconds without quotes').optional();

/** These fields of `obj`, in the shape that the controller gives them. */
export const EXCHANGE_FIELDS = {
  query: text.optional(),
  select: text.optional(),
  options: metricSourceSchema.shape.options,
  now: seconds,
  windowSeconds: seconds,
  countFrom: seconds,
  notice: z
    .looseObject({ event: text, namespace: text, rollout: text, releaseId: text, message: text, url: text.optional() })
    .optional(),
  reply: z
    .looseObject({
      code: z.int('expected an HTTP code without quotes'),
      body: z.string('expected a string; put JSON in single quotes').default(''),
    })
    .optional(),
};

/** Undefined for a router's input. */
export function exchangeSchemaFor(input: object): z.ZodType | undefined {
  if ('notice' in input) return 'reply' in input ? noticeResultSchema : noticeRequestSchema;
  if ('query' in input) return 'reply' in input ? queryResultSchema : queryRequestSchema;
  return undefined;
}

/** With what the controller always gives. */
export function completed(input: object): object {
  const own = 'notice' in input ? { record: [], signed: false } : { windowSeconds: WINDOW_SECONDS };
  return { now: Math.floor(Date.now() / 1000), ...own, ...input };
}
