import type { NodeFacts } from '../snapshot.ts';
import type { Tunnel } from './tunnel.ts';

/** Finds the nodes that bear on each other's records, without a look at all the others. */
export class NodeLinks {
  readonly controlPlane: readonly NodeFacts[];
  readonly #tunnel: Tunnel;
  readonly #byLink = new Map<string, NodeFacts[]>();

  constructor(nodes: readonly NodeFacts[], tunnel: Tunnel) {
    this.controlPlane = nodes.filter((node) => node.controlPlane);
    this.#tunnel = tunnel;
    this.update([], nodes);
  }

  /** Not for a change to the control plane. */
  update(gone: Iterable<NodeFacts>, added: Iterable<NodeFacts>): void {
    for (const node of gone) {
      for (const link of this.#linksOf(node)) {
        const others = this.#byLink.get(link)?.filter((other) => other !== node) ?? [];
        if (others.length > 0) this.#byLink.set(link, others);
        else this.#byLink.delete(link);
      }
    }
    for (const node of added) {
      for (const link of this.#linksOf(node)) {
        const others = this.#byLink.get(link);
        if (others) others.push(node);
        else this.#byLink.set(link, [node]);
      }
    }
  }

  /** These nodes, the control plane, and all that a chain of links leads to. Undefined for more than `limit`. */
  relatedTo(nodes: readonly NodeFacts[], limit: number): NodeFacts[] | undefined {
    const related = new Set([...nodes, ...this.controlPlane]);
    const visited = new Set<string>();
    for (const node of related) {
      if (related.size > limit) return undefined;
      for (const link of this.#linksOf(node)) {
        if (!visited.has(link)) for (const other of this.#byLink.get(link) ?? []) related.add(other);
        visited.add(link);
      }
    }
    return [...related];
  }

  /** A new rule by which one node bears on another must be added here. */
  #linksOf(node: NodeFacts): string[] {
    const names = node.hostname === undefined ? [node.name] : [node.name, node.hostname];
    return this.#tunnel.carries(node) && !node.controlPlane ? names : names.concat(node.addresses);
  }
}
