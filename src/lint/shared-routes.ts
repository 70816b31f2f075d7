/** What the controller would say of each TrafficRouting in some files. */
import { z } from 'zod';
import { GROUP, SHARED_ROUTE } from '../api/keys.ts';
import { sharedRouteSpecSchema } from '../api/shared-route.ts';
import type { StringMap } from '../kube/objects.ts';
import { findAbilities } from '../lua/providers.ts';
import { findingAt, malformations, type Finding } from '../manifests/findings.ts';
import type { Manifest } from '../manifests/manifests.ts';
import { metadataSchema } from '../manifests/schema.ts';
import { sharedRouteProblems } from '../validation/shared-route.ts';

const schema = z.object({
  apiVersion: z.literal(SHARED_ROUTE.apiVersion),
  kind: z.string(),
  metadata: metadataSchema,
  spec: sharedRouteSpecSchema,
});

export function isSharedRoute({ object }: Manifest): boolean {
  return object.kind === SHARED_ROUTE.kind && object.apiVersion.startsWith(`${GROUP}/`);
}

export function sharedRouteFindings(manifest: Manifest, providers: StringMap): Finding[] {
  const malformed = malformations(manifest, schema);
  if (malformed.length > 0) return malformed;
  const problems = sharedRouteProblems(schema.parse(manifest.object), (provider) => findAbilities(provider, providers));
  return problems.map((problem) => findingAt(manifest, problem));
}
