// Follows a rollout of the cluster's CoreDNS.

import { coreDnsContainer } from '../../inspect/coredns/coredns.ts';
import { isTransient } from '../../kube/errors.ts';
import { PODS } from '../../kube/resources.ts';
import { messageOf, UserError } from '../../lib/errors.ts';
import { printable, truncate } from '../../lib/text.ts';
import { now, sleep } from '../../lib/time.ts';
import type { ClusterDns } from './cluster-dns.ts';
import { rolloutState } from './rollout-state.ts';

const FIRST_POLL_MS = 250;
const MAX_POLL_MS = 2_000;
/** Without a readiness probe, a CoreDNS that is about to exit counts as ready for a moment. */
const UNPROBED_SETTLE_MS = 5_000;
const LOG_DEADLINE_MS = 3_000;

export interface Job {
  readonly dns: ClusterDns;
  /** How long a rollout may go without progress. */
  readonly timeoutMs: number;
  /** Cancels a wait, but never a write: its result would be unknown. */
  readonly signal: AbortSignal;
  readonly say: (line: string) => void;
}

/** Returns once every pod runs the current template. */
export async function waitForRollout({ dns, timeoutMs, signal }: Job, onCrash: 'fail' | 'ignore'): Promise<void> {
  const container = coreDnsContainer(dns.workload.pod);
  let best = Number.NEGATIVE_INFINITY;
  let deadline = now() + timeoutMs;
  let doneSince: number | undefined;
  let summary = '';
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(2 * pollMs, MAX_POLL_MS)) {
    signal.throwIfAborted();
    const began = now();
    try {
      const object = await dns.current();
      const pods = await dns.pods(timeoutMs / 2);
      const crashed = onCrash === 'fail' && pods.find((pod) => pod.crashing && !pod.offline)?.name;
      if (crashed) throw new UserError(`pod ${crashed} crashes${await logTail(dns, crashed, container?.name)}`);

      const state = rolloutState(dns.workload.kind, object, pods);
      doneSince = state.done ? (doneSince ?? now()) : undefined;
      if (doneSince !== undefined && (container?.readinessProbe || now() - doneSince >= UNPROBED_SETTLE_MS)) return;
      if (state.progress > best) deadline = now() + timeoutMs;
      best = Math.max(best, state.progress);
      summary = state.summary;
    } catch (error) {
      if (!isTransient(error)) throw error;
      doneSince = undefined;
      summary = messageOf(error);
    }
    if (doneSince === undefined && now() > deadline) {
      throw new UserError(`the rollout made no progress in ${timeoutMs / 1000} s (--timeout): ${summary}`);
    }
    // Poll less often where the lists are slow.
    await sleep(Math.max(doneSince === undefined ? pollMs : FIRST_POLL_MS, 2 * (now() - began)), signal);
  }
}

/** Read now, because the revert deletes the pod and its log. */
async function logTail({ client, workload }: ClusterDns, name: string, container: string | undefined): Promise<string> {
  const { namespace } = workload;
  const access = { verb: 'get', resource: PODS, subresource: 'log', namespace, name };
  const log = await client
    .getText(access, { container, tailLines: '3' }, { deadlineMs: LOG_DEADLINE_MS })
    .catch(() => '');
  return log.trim() && `: ${printable(truncate(log.trim().replace(/\s+/g, ' '), 500))}`;
}
