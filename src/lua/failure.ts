import type { Script, ScriptFailure } from '../api/script.ts';
import { oneLine, shortened } from '../api/text.ts';

const MAX_ERROR_LENGTH = 600;
/** A script can raise megabytes, and tidying them all would take more memory than the script had. */
const MAX_CAUSE_LENGTH = 100 * MAX_ERROR_LENGTH;

/** The cause may be the script's own text, and ends up in a status and on terminals. Line 0 means unknown. */
export function failure(script: Script, line: number, cause: string): ScriptFailure {
  const text = `${script.name}${line > 0 ? `:${line}` : ''}: ${shortened(cause, MAX_CAUSE_LENGTH)}`;
  return { ok: false, error: shortened(oneLine(text), MAX_ERROR_LENGTH) };
}

export function sandboxFailure(script: Script, cause: string): ScriptFailure {
  return { ...failure(script, 0, cause), transient: true };
}
