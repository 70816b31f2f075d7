import { admissionFailureOf, isStatus, messageOf } from '../kube/errors.ts';

const FORBIDDEN = /User "(.*?)" cannot (\w+) resource "(.*?)" in API group ".*?"(?: in the namespace "(.*?)")?/;

/** The API server's refusal without its preamble, or with the remedy that it lacks. */
export function explain(error: unknown): string {
  const message = messageOf(error);
  const admission = admissionFailureOf(error);
  // Whoever used a command has not written the annotation that it sends.
  if (admission?.words) return admission.words.replace(/^sluice\.dev\/[\w-]+: /, '');
  if (admission?.cause === 'Unreachable') {
    return `the admission webhook ${admission.name} does not answer, so nothing was changed; check that its pods are ready`;
  }
  if (isStatus(error, 401)) return 'the cluster does not accept your credentials; log in to it again';
  return isStatus(error, 403) && !admission ? explainForbidden(message) : message;
}

function explainForbidden(message: string): string {
  const [, user, verb = '', resource, namespace] = FORBIDDEN.exec(message) ?? [];
  if (!user) return `${message}; ask an administrator of the cluster`;
  const isReading = ['get', 'list', 'watch'].includes(verb);
  const refusal = `user ${user} may not ${verb} ${resource}`;
  if (resource === 'releasefreezes') return `${refusal}; ask an administrator for the ClusterRole sluice-freezer`;
  if (namespace) return `${refusal} in namespace ${namespace}; ask an administrator for that right`;
  return `${refusal} across the cluster; ${isReading ? 'name one namespace, or ' : ''}ask an administrator for that right`;
}
