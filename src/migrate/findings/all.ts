/** Everything that a move would break, and what else its user should know. */
import type { Chart } from '../chart.ts';
import type { Installation } from '../installation.ts';
import { namespacesOf, type Finding, type Survey } from '../surroundings.ts';
import {
  installationFindings,
  ownerFindings,
  unservedFindings,
  unwatchedFindings,
  valueFindings,
} from './installation.ts';
import { releaseFindings } from './releases.ts';
import { rolloutFindings, trafficRoutingFindings } from './rollouts.ts';
import { scriptFindings } from './routes.ts';

export async function allFindings(kruise: Installation, chart: Chart, survey: Survey): Promise<Finding[]> {
  return [
    ...installationFindings(kruise),
    ...ownerFindings(kruise, survey),
    ...valueFindings(kruise, chart),
    ...unwatchedFindings(chart, namespacesOf(survey)),
    ...unservedFindings(chart, survey),
    ...scriptFindings(survey, chart),
    ...releaseFindings(survey),
    ...(await rolloutFindings(survey, chart)),
    ...trafficRoutingFindings(survey, chart),
  ];
}
