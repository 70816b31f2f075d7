/** How the page says what the command line says otherwise. It is done here, so that a search finds what is shown. */
import type { Overview } from '../remote/overview.ts';
import { healthNote } from '../remote/standing.ts';

export interface Words {
  /** The standing, such as `Awaiting approval`. */
  label: string;
  styleName: string;
  summary: string;
}

const STYLES = { Partition: 'partition', Canary: 'canary', BlueGreen: 'blue-green' };

export function wordsOf(overview: Overview): Words {
  const { standing, state, style, message, waiting } = overview;
  // The page has a button for the command that the message suggests.
  const said = waiting?.command ? message.replace(`: ${waiting.command}`, '') : message;
  const note = healthNote(overview, state);
  return {
    label: standing.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`),
    styleName: STYLES[style],
    summary: note === undefined ? said : state === 'Healthy' ? note : `${note}; ${said}`,
  };
}
