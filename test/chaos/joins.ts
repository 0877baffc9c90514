import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../support/cluster.ts';
import { cloudNode } from '../support/objects.ts';
import { namesIn } from './invariants.ts';
import type { Replica } from './replica.ts';

/** Has nodes join, and times each until it is in every output. They are cloud nodes, which need no tunnel address. */
export function trackJoins(cluster: Cluster, replicas: Replica[], boundMs: number) {
  /** When each node joined. */
  const waiting = new Map<string, number>();
  const delaysMs: number[] = [];
  let joins = 0;
  return {
    delaysMs,
    join: async () => {
      const name = `joined-${joins++}`;
      await cluster.create(cloudNode(name, `127.2.${(joins >> 8) & 255}.${joins & 255}`));
      waiting.set(name, performance.now());
    },
    check: async () => {
      const outputs = [await cluster.records(), ...replicas.map((replica) => replica.hostsText())].map(namesIn);
      for (const [name, joinedAt] of waiting) {
        const delayMs = performance.now() - joinedAt;
        const lacking = outputs.findIndex((names) => !names.has(name));
        const output = lacking === 0 ? 'the ConfigMap' : `the hosts file of replica ${lacking - 1}`;
        assert(lacking < 0 || delayMs < boundMs, `${name} is not in ${output} ${boundMs / 1000} s after it joined`);
        if (lacking >= 0) continue;
        delaysMs.push(delayMs);
        waiting.delete(name);
        await cluster.deleteNode(name);
      }
    },
    /** Resolves once the joins so far are published. A fault that waits for this cannot pass by ending early. */
    async published(signal: AbortSignal) {
      const due = [...waiting.keys()];
      while (!signal.aborted && due.some((name) => waiting.has(name))) await sleep(50);
    },
  };
}
