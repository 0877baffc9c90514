import { sameAddresses } from '../../lib/addresses.ts';
import type { NodeFacts } from '../snapshot.ts';
import { parseHosts, type Records } from './hosts.ts';

/**
 * Decides which records tunnelled nodes keep once the tunnel has no address. The ConfigMap and our own last plan can
 * each be behind the other: the first while writes fail, and the second while we are cut off.
 */
export class KeptRecords {
  #published = '';
  #addresses: readonly string[] = [];
  /** Addresses that we saw the tunnel leave, and that the ConfigMap has not left yet. */
  #outdated = new Set<string>();

  /** Takes in an output that a leader wrote. A foreign edit must never get here. */
  published(text: string): void {
    this.#published = text;
    if (this.#outdated.size > 0 && this.#publishes(this.#addresses)) this.#outdated.clear();
  }

  tunnelIsAt(addresses: readonly string[]): void {
    if (sameAddresses(addresses, this.#addresses)) return;
    // If the ConfigMap was behind, a write with the address that the tunnel leaves may still be on its way.
    const caughtUp = this.#outdated.size === 0 && this.#publishes(addresses);
    const earlier = caughtUp
      ? []
      : [...this.#outdated, ...this.#addresses, ...[...parseHosts(this.#published).values()].flat()];
    this.#outdated = new Set(earlier.filter((address) => !addresses.includes(address)));
    this.#addresses = addresses;
  }

  /** What was published wins over `remembered`, unless we know it to be outdated. */
  merge(remembered: Records, nodes: readonly NodeFacts[]): Records {
    // A name at its node's own address says nothing about the tunnel: the node may have been relabelled since.
    const own = new Map([
      ...nodes.map(({ name, hostname = name, addresses }) => [hostname, addresses] as const),
      // Last, since any node can report another's name as its Hostname.
      ...nodes.map(({ name, addresses }) => [name, addresses] as const),
    ]);
    const published = [...parseHosts(this.#published)].filter(
      ([name, addresses]) =>
        !addresses.some((address) => this.#outdated.has(address) || own.get(name)?.includes(address)),
    );
    // If the leader has moved one name off an address, the names that only we know have no claim to it either.
    const overruled = new Set(
      published.flatMap(([name, addresses]) => {
        const current = new Set(addresses);
        return remembered.get(name)?.filter((old) => !current.has(old)) ?? [];
      }),
    );
    const ours = [...remembered].filter(([, addresses]) => !addresses.some((address) => overruled.has(address)));
    return new Map([...ours, ...published]);
  }

  #publishes(addresses: readonly string[]): boolean {
    return addresses.every((address) => `\n${this.#published}`.includes(`\n${address}\t`));
  }
}
