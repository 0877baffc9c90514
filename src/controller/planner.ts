import { isOpenYurtWriter } from '../inspect/openyurt/openyurt.ts';
import { PRODUCT } from '../lib/product.ts';
import { parseHosts, type Records } from '../plan/records/hosts.ts';
import { planJoins } from '../plan/records/joins.ts';
import { KeptRecords } from '../plan/records/kept-records.ts';
import { findNeededNames, trustedApiServers } from '../plan/records/needed-names.ts';
import { planRecords, RECORD_KINDS, type RecordsPlan } from '../plan/records/records.ts';
import { findTunnel } from '../plan/records/tunnel.ts';
import type { NeededName, OutputFacts, Snapshot } from '../plan/snapshot.ts';
import type { Caches, Provenance } from './caches.ts';
import type { Context } from './context.ts';

/** Plans the records once for each change, however many writers ask. It holds what the plan needs of the past. */
export class Planner {
  readonly #caches: Caches;
  readonly #context: Context;
  readonly #kept = new KeptRecords();
  #last: RecordsPlan | undefined;
  #lastSnapshot: Snapshot | undefined;
  #outdated = true;
  #tunnelHasAddress = false;
  /** What an earlier process left in the hosts file, until a plan has used it. */
  #leftBehind: Records | undefined;
  #needed: readonly NeededName[] = [];

  constructor(context: Context, caches: Caches) {
    this.#caches = caches;
    this.#context = context;
    for (const input of caches.recordInputs) {
      input.onChange(() => {
        if (input === caches.output) this.#outputChanged();
        else this.#outdated = true;
      });
    }
    // A pod may come and go between two plans.
    for (const pods of [caches.apiServersByComponent, caches.apiServersByApp]) {
      pods.onChange(() => {
        if (caches.nodes.synced) this.#needed = findNeededNames(this.#snapshot(), context.settings);
      });
    }
  }

  /** Takes in the records that an earlier process left in the hosts file. */
  adopt(records: Records): void {
    this.#leftBehind = records;
    this.#outdated = true;
  }

  /** The same for the names that kube-apiserver needed then. */
  adoptNeededNames(needed: readonly NeededName[]): void {
    this.#needed = needed;
  }

  current(): RecordsPlan {
    if (this.#last && !this.#outdated) return this.#last;
    const snapshot = this.#snapshot();
    const joined = this.#last && this.#lastSnapshot && planJoins(this.#last, this.#lastSnapshot, snapshot);
    const plan = joined ?? this.#planWhole(snapshot);
    this.#last = plan;
    this.#lastSnapshot = { ...snapshot, neededBefore: plan.needed };
    this.#leftBehind = undefined;
    this.#outdated = false;
    if (plan.text === snapshot.output?.text) this.#kept.published(plan.text, plan.records);
    for (const kind of RECORD_KINDS) this.#context.metrics.records.set({ kind }, plan.counts[kind]);
    return plan;
  }

  #planWhole(snapshot: Snapshot): RecordsPlan {
    const plan = planRecords({ ...snapshot, kept: this.#keptRecords(snapshot) }, this.#context.settings);
    this.#needed = plan.needed;
    this.#countApiServers(snapshot);
    return plan;
  }

  #outputChanged(): void {
    const output = this.#caches.output.only?.value;
    // It affects the plan only through the kept records and the needed names, so most writes need no new plan.
    if (!this.#tunnelHasAddress || (output?.neededNames ?? '') !== this.#last?.annotation) this.#outdated = true;
    if (!output) return;
    // Not every ConfigMap records its field managers.
    if (output.text === this.#last?.text) this.#kept.published(output.text ?? '', this.#last?.records);
    else if (isFromLeader(output)) this.#kept.published(output.text ?? '');
  }

  #snapshot(): Snapshot {
    return { ...this.#caches.snapshot(), neededBefore: this.#needed };
  }

  #keptRecords(snapshot: Snapshot): Records {
    // Of what was there before our start, the ConfigMap overrules the file: its writer may have outlived ours.
    const known = this.#last?.records ?? parseHosts(snapshot.output?.text ?? '');
    const remembered = this.#leftBehind ? new Map([...this.#leftBehind, ...known]) : known;
    const { addresses } = findTunnel(snapshot, this.#context.settings);
    this.#tunnelHasAddress = addresses.length > 0;
    if (!this.#tunnelHasAddress) return this.#kept.merge(remembered, snapshot.nodes);
    this.#kept.tunnelIsAt(addresses);
    return remembered;
  }

  #countApiServers(snapshot: Snapshot): void {
    const { metrics } = this.#context;
    const apiServers = trustedApiServers(snapshot);
    for (const value of [true, false]) {
      const count = apiServers.filter((pod) => pod.prefersHostname === value).length;
      metrics.apiServers.set({ prefers_hostname: String(value) }, count);
      const asking = apiServers.filter((pod) => (pod.clusterNameserver !== undefined) === value).length;
      metrics.apiServerNameservers.set({ in_cluster: String(value) }, asking);
    }
  }
}

/** Whether we wrote the records, or OpenYurt's built-in controller did, in yurt-tunnel-server or yurt-manager. */
export function isFromLeader({ claims }: OutputFacts & Provenance): boolean {
  return claims.some(({ manager }) => manager === PRODUCT || isOpenYurtWriter(manager));
}
