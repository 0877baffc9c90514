import { sameAddresses } from '../../lib/addresses.ts';
import type { NodeFacts } from '../snapshot.ts';
import { parseHosts, type Records } from './hosts.ts';

/**
 * Decides which records tunnelled nodes keep once the tunnel has no address. The ConfigMap and our own last plan can
 * each be behind the other: the first while writes fail, and the second while we are cut off.
 */
export class KeptRecords {
  /** The records are parsed when they are first needed, which is seldom. */
  #published: { readonly text: string; records?: Records | undefined } = { text: '' };
  #addresses: readonly string[] = [];
  /** Addresses that we saw the tunnel leave, and that the ConfigMap has not left yet. */
  #outdated = new Set<string>();

  /** Takes in an output that a leader wrote, with its records if they are at hand. A foreign edit must never get here. */
  published(text: string, records?: Records): void {
    if (records || text !== this.#published.text) this.#published = { text, records };
    if (this.#outdated.size > 0 && this.#publishes(this.#addresses)) this.#outdated.clear();
  }

  tunnelIsAt(addresses: readonly string[]): void {
    if (sameAddresses(addresses, this.#addresses)) return;
    // If the ConfigMap was behind, a write with the address that the tunnel leaves may still be on its way.
    const caughtUp = this.#outdated.size === 0 && this.#publishes(addresses);
    const published = (): string[] => [...this.#records()].flatMap(([, some]) => some);
    const earlier = caughtUp ? [] : [...this.#outdated, ...this.#addresses, ...published()];
    this.#outdated = new Set(earlier.filter((address) => !addresses.includes(address)));
    this.#addresses = addresses;
  }

  /** What was published wins over `remembered`, unless we know it to be outdated. */
  merge(remembered: Records, nodes: readonly NodeFacts[]): Records {
    const differing = new Map<string, readonly string[]>();
    for (const [name, addresses] of this.#records()) {
      const isOutdated = addresses.some((address) => this.#outdated.has(address));
      if (!isOutdated && !sameAddresses(addresses, remembered.get(name) ?? [])) differing.set(name, addresses);
    }
    // A name at its node's own address says nothing about the tunnel: the node may have been relabelled since.
    for (const { name, hostname, trusted, addresses } of differing.size > 0 ? nodes : []) {
      for (const own of trusted && hostname !== undefined ? [name, hostname] : [name]) {
        if (differing.get(own)?.some((address) => addresses.includes(address))) differing.delete(own);
      }
    }
    if (differing.size === 0) return remembered;

    // If the leader has moved one name off an address, the names that only we know have no claim to it either.
    const overruled = new Set(
      [...differing].flatMap(([name, current]) => remembered.get(name)?.filter((old) => !current.includes(old)) ?? []),
    );
    const merged = new Map<string, readonly string[]>();
    for (const [name, addresses] of remembered) {
      const isPublished = sameAddresses(addresses, this.#records().get(name) ?? []);
      if (isPublished || !addresses.some((address) => overruled.has(address))) merged.set(name, addresses);
    }
    for (const [name, addresses] of differing) merged.set(name, addresses);
    return merged;
  }

  #records(): Records {
    this.#published.records ??= parseHosts(this.#published.text);
    return this.#published.records;
  }

  #publishes(addresses: readonly string[]): boolean {
    return addresses.every((address) => `\n${this.#published.text}`.includes(`\n${address}\t`));
  }
}
