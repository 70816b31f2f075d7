import { z } from 'zod';
import type { Path } from '../api/problems.ts';
import { findingAt, type Finding } from '../manifests/findings.ts';
import type { Manifest } from '../manifests/manifests.ts';
import { schemaProblems, unknownFields } from '../manifests/schema.ts';

/** Collects what there is to say about one of Argo's objects. */
export class Report {
  readonly manifest: Manifest;
  readonly #findings: Finding[];

  constructor(manifest: Manifest, findings: Finding[]) {
    this.manifest = manifest;
    this.#findings = findings;
  }

  about(manifest: Manifest): Report {
    return new Report(manifest, this.#findings);
  }

  /** Something that the result does not do. */
  lacks(path: Path, message: string): undefined {
    this.#findings.push(findingAt(this.manifest, { path, message }));
  }

  /** Something that the result does a little differently. */
  differs(path: Path, message: string): void {
    this.#findings.push(findingAt(this.manifest, { path, message }, 'warning'));
  }

  parseSpec<T>(schema: z.ZodType<T>, spec: unknown): T | undefined {
    for (const { path } of unknownFields(schema, spec)) this.lacks(['spec', ...path], 'has no equivalent in Sluice');
    for (const { path, message } of schemaProblems(schema, spec)) this.lacks(['spec', ...path], message);
    return schema.safeParse(spec).data;
  }
}
