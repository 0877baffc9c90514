// The Lease that lets one host at a time restart its kube-apiserver. Nobody can renew it while that server is down, so
// it is taken for longer than the whole change. Its holder is the Node, so an agent's next run finds it as its own.
import type { KubeClient } from '../../kube/client.ts';
import { acquirableAt, acquired, type ObservedLease, observe, released } from '../../kube/election/lease.ts';
import { LEASES, type ObjectRef } from '../../kube/resources.ts';
import { now } from '../../lib/time.ts';

export type LockState = 'free' | 'ours' | { readonly holder: string };

interface Candidate {
  readonly ref: ObjectRef;
  readonly identity: string;
  readonly durationMs: number;
}

export class Lock {
  readonly #client: KubeClient;
  readonly #candidate: Candidate;
  #observed: ObservedLease | undefined;

  constructor(client: KubeClient, candidate: Candidate) {
    this.#client = client;
    this.#candidate = candidate;
  }

  async read(): Promise<LockState> {
    const { ref, identity, durationMs } = this.#candidate;
    const observed = observe(this.#observed, await this.#client.get(LEASES, ref), now(), durationMs);
    this.#observed = observed;
    if (observed.lease && observed.holder === identity) return 'ours';
    return now() >= acquirableAt(observed, identity) ? 'free' : { holder: observed.holder };
  }

  /** Takes or renews it. The API server refuses that if it has changed since `read`. */
  async take(): Promise<void> {
    const { lease } = this.#observed ?? {};
    const taken = acquired(lease, this.#candidate, new Date());
    await (lease ? this.#client.update(LEASES, taken) : this.#client.create(LEASES, taken));
  }

  async release(): Promise<void> {
    const { lease, holder } = this.#observed ?? {};
    if (lease && holder === this.#candidate.identity) await this.#client.update(LEASES, released(lease, new Date()));
  }
}
