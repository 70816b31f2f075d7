/** The chart values that imported checks need. */
import type { MetricSource } from '../../api/catalog.ts';
import { digest } from '../../api/json.ts';

export interface ChartValues {
  metricSources: Record<string, MetricSource>;
}

export class ChartSources {
  readonly #byName = new Map<string, MetricSource>();

  /**
   * The name follows from the settings and from what is still to be filled in, so that separate imports can share one chart and
   * never mean two things by one name.
   */
  nameOf(source: MetricSource, needs: string[]): string {
    const name = `${source.type}-${digest([source, needs], 6)}`;
    this.#byName.set(name, source);
    return name;
  }

  values(): ChartValues | undefined {
    return this.#byName.size > 0 ? { metricSources: Object.fromEntries(this.#byName) } : undefined;
  }
}
