import type { z } from 'zod';
import type { Path } from '../api/problems.ts';
import type { KubeObject } from '../kube/objects.ts';
import { findingAt, type Finding } from '../manifests/findings.ts';
import type { Manifest } from '../manifests/manifests.ts';
import { nearest, schemaProblems, unknownFields } from '../manifests/schema.ts';
import { remedyFor } from './remedies.ts';

/** The import of one Argo Rollout. */
export interface Importing {
  report: Report;
  rollout: KubeObject;
  /** The other objects that it may name. Those that must change are edited in place. */
  neighbours: Manifest[];
  /** From every namespace, since Argo reads the settings of some providers from its own. */
  secrets: KubeObject[];
  /** New objects that the result needs. */
  made: KubeObject[];
}

/** Collects what there is to say about one of Argo's objects. */
export class Report {
  readonly #manifest: Manifest;
  readonly #findings: Finding[];
  readonly #severityOfLoss: Finding['severity'];

  constructor(manifest: Manifest, findings: Finding[], severityOfLoss: Finding['severity'] = 'error') {
    this.#manifest = manifest;
    this.#findings = findings;
    this.#severityOfLoss = severityOfLoss;
  }

  about(manifest: Manifest): Report {
    return new Report(manifest, this.#findings);
  }

  /** For a part that decides nothing, so that its loss need not stop the import. */
  lenient(): Report {
    return new Report(this.#manifest, this.#findings, 'warning');
  }

  /** Something that the result does not do. */
  lacks(path: Path, message: string): undefined {
    this.#findings.push(findingAt(this.#manifest, { path, message }, this.#severityOfLoss));
  }

  /** Something that the result does a little differently. */
  differs(path: Path, message: string): void {
    this.#findings.push(findingAt(this.#manifest, { path, message }, 'warning'));
  }

  /** `isWhole` is false if a field that matters was left out. */
  parse<T>(schema: z.ZodType<T>, value: unknown, at: Path): { parsed?: T; isWhole: boolean } {
    let isWhole = true;
    for (const { path, known } of unknownFields(schema, value, at)) {
      const { message, isHarmless } = remedyFor(path, known, nearest(String(path.at(-1)), known));
      if (isHarmless) this.differs(path, message);
      else this.lacks(path, message);
      isWhole &&= Boolean(isHarmless);
    }
    for (const { path, message } of schemaProblems(schema, value)) this.lacks([...at, ...path], message);
    return { parsed: schema.safeParse(value).data, isWhole };
  }
}
