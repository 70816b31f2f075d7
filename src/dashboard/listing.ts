/** The part of the list that a page shows. Searching and cutting here keeps each answer small, however long the list is. */
import type { Overview, StepView } from '../remote/overview.ts';
import { byUrgency, tierOf } from '../remote/standing.ts';
import { wordsOf, type Words } from './words.ts';

export interface Row extends Omit<Overview, 'steps'>, Words {
  steps: StepView['state'][];
  tier: number;
}

export interface Listing {
  /** Undefined for the whole cluster. */
  namespaces?: string[];
  /** The dashboard was started for its namespace, and shows no other. */
  isFixed: boolean;
  total: number;
  /** How many need a person, whatever the filter. */
  needing: number;
  /** How many match the filter, in each tier. */
  matching: number[];
  rows: Row[];
}

export function listingOf(all: Overview[], filter: string, most: number): Omit<Listing, 'namespaces' | 'isFixed'> {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (overview: Overview): boolean => {
    const text = words.length > 0 ? searchedText(overview) : '';
    return words.every((word) => text.includes(word));
  };
  const found = all.filter(matches).sort(byUrgency);
  return {
    total: all.length,
    needing: all.filter(({ needsPerson }) => needsPerson).length,
    matching: [0, 1, 2].map((tier) => found.filter((overview) => tierOf(overview) === tier).length),
    rows: found.slice(0, most).map((overview) => ({
      ...overview,
      ...wordsOf(overview),
      steps: overview.steps.map(({ state }) => state),
      tier: tierOf(overview),
    })),
  };
}

/** All that its row shows, and its state as the command line spells it. */
function searchedText(overview: Overview): string {
  const { namespace, name, workload, group, standing, ready, weight } = overview;
  const parts = [`${namespace}/${name}`, workload, standing, ...Object.values(wordsOf(overview))];
  const figures = [group && `group ${group}`, ready && `${ready.pods}/${ready.wanted} ready`, weight && `${weight}%`];
  return [...parts, ...figures].join(' ').toLowerCase();
}
