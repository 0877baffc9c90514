/** With the cooldown of one second between rounds, this is the rate limit. */
const PODS_PER_ROUND = 20;
/** The places in a round that are kept for edge pods, once a cloud pod would pass them a second time. */
const EDGE_SHARE = 5;

export interface DuePods {
  readonly cloud: readonly string[];
  /** With the pods whose node is not known. */
  readonly edge: readonly string[];
}

/**
 * The order in which pods are refreshed. Those on cloud nodes go first, since kube-apiserver and Prometheus ask them.
 * Each group goes in turn, so that neither churn nor a pod that always fails starves the rest.
 */
export class RefreshQueue {
  #lastCloud = '';
  #lastEdge = '';
  /** The cloud pods that went first while edge pods were left waiting. */
  readonly #wentAhead = new Set<string>();

  nextRound(due: DuePods): string[] {
    const kept = due.cloud.some((name) => this.#wentAhead.has(name)) ? Math.min(EDGE_SHARE, due.edge.length) : 0;
    const cloud = inTurn(due.cloud, this.#lastCloud).slice(0, PODS_PER_ROUND - kept);
    const edge = inTurn(due.edge, this.#lastEdge).slice(0, PODS_PER_ROUND - cloud.length);
    this.#lastCloud = cloud.at(-1) ?? this.#lastCloud;
    this.#lastEdge = edge.at(-1) ?? this.#lastEdge;
    if (edge.length === due.edge.length) this.#wentAhead.clear();
    else for (const name of cloud) this.#wentAhead.add(name);
    return [...cloud, ...edge];
  }
}

function inTurn(names: readonly string[], last: string): string[] {
  const sorted = names.toSorted();
  return [...sorted.filter((name) => name > last), ...sorted.filter((name) => name <= last)];
}
