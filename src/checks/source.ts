/** The contract that each type of metric source fulfils. Logins, TLS, time limits and rate limits are done for it. */
import type { MetricSource } from '../api/catalog.ts';
import type { HttpReply, HttpRequest } from './http.ts';
import type { Variables } from './variables.ts';

export interface Series {
  /** What tells it from the others of a result; empty when there is nothing. */
  labels: string;
  value: number;
  /** In seconds, where the source says up to when its data goes. */
  time?: number;
}

export interface SourceRequest extends Omit<HttpRequest, 'ca' | 'signal'> {
  /** Goes after the path of the source's URL, and cannot lead out of that. It may have a query. */
  path: string;
  query?: Record<string, string>;
  /** Signs the body with the source's signingKey, if it has one. */
  isSigned?: boolean;
}

export interface Connection extends Pick<MetricSource, 'options' | 'windowSeconds' | 'maxAgeSeconds'> {
  /** Every query of one sample is about this moment, so that counters which are read together belong together. */
  nowMs: number;
  /** Adds the source's own headers and login, and takes those out of the reply should it repeat them. */
  send: (request: SourceRequest) => Promise<HttpReply>;
}

export interface Question {
  query: string;
  select?: string;
  variables: Variables;
  /** A comparison takes the difference between samples, so it needs totals that only grow. */
  isTotal?: boolean;
}

/** `sent` is the query with its variables filled in. */
export interface Answer {
  sent: string;
  series: Series[];
}

/** Runs one query. It fills the variables in itself, since only it knows how its language escapes a value. */
export type SourceType = (connection: Connection, question: Question) => Promise<Answer>;

/** A source, open for one sample. */
export interface OpenSource extends Pick<Connection, 'send'> {
  query: (question: Question) => Promise<Series[]>;
}

/** The reply is in order, but says nothing about the present. */
export class NoEvidence extends Error {}
