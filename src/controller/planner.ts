import { PRODUCT } from '../lib/product.ts';
import { parseHosts } from '../plan/records/hosts.ts';
import { KeptRecords } from '../plan/records/kept-records.ts';
import { trustedApiServers } from '../plan/records/protected-names.ts';
import { planRecords, RECORD_KINDS, type RecordsPlan } from '../plan/records/records.ts';
import { findTunnel } from '../plan/records/tunnel.ts';
import type { OutputFacts, Snapshot } from '../plan/snapshot.ts';
import type { Caches, Provenance } from './caches.ts';
import type { Context } from './context.ts';

/** Plans the records once for each change, however many writers ask. */
export class Planner {
  readonly #caches: Caches;
  readonly #context: Context;
  readonly #leftBehind: string;
  #last: RecordsPlan | undefined;
  #outdated = true;
  readonly #kept = new KeptRecords();

  /** `leftBehind` is what an earlier process left in the hosts file. */
  constructor(context: Context, caches: Caches, leftBehind: string) {
    this.#caches = caches;
    this.#context = context;
    this.#leftBehind = leftBehind;
    for (const input of caches.recordInputs) {
      input.onChange(() => {
        this.#outdated = true;
      });
    }
    caches.output.onChange(() => {
      const output = caches.output.only?.value;
      if (output && isFromLeader(output)) this.#kept.published(output.text ?? '');
    });
  }

  current(): RecordsPlan {
    if (this.#last && !this.#outdated) return this.#last;
    const snapshot = this.#snapshot();
    const plan = planRecords(snapshot, this.#context.settings);
    this.#last = plan;
    this.#outdated = false;
    // Not every ConfigMap records its field managers.
    if (plan.text === snapshot.output?.text) this.#kept.published(plan.text);
    this.#count(snapshot, plan);
    return plan;
  }

  #snapshot(): Snapshot {
    const snapshot = this.#caches.snapshot();
    const { addresses } = findTunnel(snapshot, this.#context.settings);
    if (addresses.length > 0) {
      this.#kept.tunnelIsAt(addresses);
      return snapshot;
    }
    // Of what was there before our start, the ConfigMap overrules the file: its writer may have outlived ours.
    const remembered = this.#last
      ? this.#last.records
      : new Map([...parseHosts(this.#leftBehind), ...parseHosts(snapshot.output?.text ?? '')]);
    return { ...snapshot, kept: this.#kept.merge(remembered, snapshot.nodes) };
  }

  #count(snapshot: Snapshot, plan: RecordsPlan): void {
    const { metrics } = this.#context;
    for (const kind of RECORD_KINDS) metrics.records.set({ kind }, plan.counts[kind]);
    const apiServers = trustedApiServers(snapshot);
    for (const prefers of [true, false]) {
      const count = apiServers.filter((pod) => pod.prefersHostname === prefers).length;
      metrics.apiServers.set({ prefers_hostname: String(prefers) }, count);
    }
  }
}

/** Whether we wrote the records, or OpenYurt's built-in controller did, in yurt-tunnel-server or yurt-manager. */
export function isFromLeader({ claims }: OutputFacts & Provenance): boolean {
  return claims.some(({ manager }) => manager === PRODUCT || manager.startsWith('yurt-'));
}
