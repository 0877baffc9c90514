import { parseHosts, type Records } from '../../plan/hosts.ts';
import { planRecords, type RecordsPlan } from '../../plan/records.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { Cluster } from './cluster.ts';

/** Plans the records once for each change, however many writers ask. */
export class Planner {
  readonly #cluster: Cluster;
  readonly #settings: PlanSettings;
  #plan: RecordsPlan | undefined;
  readonly #leftBehind: string;
  #remembered: Records | undefined;

  /** `leftBehind` is what an earlier process left in the hosts file. */
  constructor(cluster: Cluster, settings: PlanSettings, leftBehind: string) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#leftBehind = leftBehind;
    for (const input of cluster.recordInputs) {
      input.onChange(() => {
        this.#plan = undefined;
      });
    }
  }

  current(): RecordsPlan {
    // Of what was published before our start, the ConfigMap overrules the file: its writer may have outlived ours.
    this.#remembered ??= new Map([
      ...parseHosts(this.#leftBehind),
      ...parseHosts(this.#cluster.output.only?.value.text ?? ''),
    ]);
    this.#plan ??= planRecords({ ...this.#cluster.snapshot(), remembered: this.#remembered }, this.#settings);
    this.#remembered = this.#plan.records;
    return this.#plan;
  }
}
