/** New images for a pod template. One that no registry could have would start a release that can only fail. */
import { shortened } from '../api/text.ts';
import type { PodTemplate } from '../workloads/workload.ts';
import { containersOf } from './inspect.ts';

const LONGEST_IMAGE = 512;
const REGISTRY = /^([a-z\d][a-z\d.-]*|\[[a-f\d:]+\])(:\d+)?$/i;
const PATH_PART = /^[a-z\d]+(([._]|__|-+)[a-z\d]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^(sha256:[a-f\d]{64}|sha384:[a-f\d]{96}|sha512:[a-f\d]{128})$/;

/** An assignment is CONTAINER=IMAGE, where * stands for all, or only the image if there is one container. */
export function withImages(template: PodTemplate, assignments: string[]): PodTemplate {
  const copy = structuredClone(template);
  const containers = containersOf(copy);
  const names = containers.map(({ name }) => name).join(', ');
  for (const assignment of assignments) {
    const [, name, image = ''] = /^(?:([^=]+)=)?(.*)$/s.exec(assignment) ?? [];
    const problem = problemWith(image);
    if (problem) throw new Error(`the image "${shortened(image, 80)}"${name ? ` of ${name}` : ''} ${problem}`);
    if (!name && containers.length > 1) throw new Error(`say which container: CONTAINER=IMAGE, with one of ${names}`);
    const chosen = containers.filter((container) => !name || name === '*' || name === container.name);
    if (chosen.length === 0) throw new Error(`there is no container ${name}; use one of ${names}`);
    for (const container of chosen) container.image = image;
  }
  return copy;
}

function problemWith(image: string): string | undefined {
  if (image === '') return 'is empty; give one such as shop/web:2';
  if (image.length > LONGEST_IMAGE) return `is longer than ${LONGEST_IMAGE} characters; check what was pasted`;
  if (/\s/.test(image)) return 'has a space in it; take that out';
  const [, name = '', tag, digest] = /^([^@]*?)(?::([^:/@]*))?(?:@(.*))?$/.exec(image) ?? [];
  if (tag === '') return 'has no tag after its colon; add one, such as :2';
  if (tag !== undefined && !TAG.test(tag)) return 'has a wrong tag; use up to 128 letters, digits, _ . and -';
  if (digest !== undefined && !DIGEST.test(digest)) return 'has a wrong digest; give sha256: and all its 64 digits';
  const [first = '', ...rest] = name.split('/');
  const path = rest.length > 0 && REGISTRY.test(first) ? rest : [first, ...rest];
  if (path.every((part) => PATH_PART.test(part))) return undefined;
  return 'has a wrong name; write it in lower case and with no https://, such as registry.example.com/shop/web:2';
}
