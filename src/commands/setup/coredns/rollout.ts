import { readText } from '../../../kube/body.ts';
import { NODES, PODS, pathOf, type WorkloadObject } from '../../../kube/resources.ts';
import { UserError } from '../../../lib/errors.ts';
import { printable, truncate } from '../../../lib/text.ts';
import { now, sleep } from '../../../lib/time.ts';
import { coreDnsContainer } from '../../../topology/coredns.ts';
import { isReady, selectorText } from '../../../topology/workloads.ts';
import { type ClusterDns, isTransient } from './cluster-dns.ts';
import { type PodFacts, podFacts, rolloutState } from './rollout-state.ts';
import { templateOf } from './workload.ts';

const POLL_MS = 250;
/** Without a readiness probe, a CoreDNS that is about to exit counts as ready for a moment. */
const UNPROBED_SETTLE_MS = 5_000;
const LOG_DEADLINE_MS = 3_000;

/** Follows the rollouts of the cluster's CoreDNS. */
export class Rollout {
  readonly #dns: ClusterDns;
  readonly #timeoutMs: number;

  constructor(dns: ClusterDns, timeoutMs: number) {
    this.#dns = dns;
    this.#timeoutMs = timeoutMs;
  }

  async pods(workload: WorkloadObject): Promise<PodFacts[]> {
    const { client, namespace, id } = this.#dns;
    const awayNodes = new Set<string>();
    if (id.kind === 'daemonset') {
      await client.list(NODES, {}, ({ metadata, status }) => isReady(status) || awayNodes.add(metadata?.name ?? ''));
    }
    const pods: PodFacts[] = [];
    await client.list(PODS, { namespace, labelSelector: selectorText(workload.spec?.selector) }, (pod) => {
      if (pod.status?.phase !== 'Failed') pods.push(podFacts(pod, awayNodes));
    });
    return pods;
  }

  /** Returns once every pod runs the present template. A pod that crashes ends the wait, unless that is expected. */
  async finish(signal: AbortSignal, crashes: 'fail' | 'expected'): Promise<void> {
    let best = Number.NEGATIVE_INFINITY;
    let deadline = now() + this.#timeoutMs;
    let doneSince: number | undefined;
    let summary = '';
    for (;;) {
      signal.throwIfAborted();
      const began = now();
      try {
        const workload = await this.#dns.workload();
        const pods = await this.pods(workload);
        const container = coreDnsContainer(templateOf(workload));
        const crashed = crashes === 'fail' && pods.find((pod) => pod.crashing && !pod.away);
        if (crashed)
          throw new UserError(`pod ${crashed.name} crashes${await this.#lastWords(crashed, container?.name)}`);

        const state = rolloutState(this.#dns.id.kind, workload, pods);
        doneSince = state.done ? (doneSince ?? now()) : undefined;
        if (doneSince !== undefined && (container?.readinessProbe || now() - doneSince >= UNPROBED_SETTLE_MS)) return;
        if (state.progress > best) deadline = now() + this.#timeoutMs;
        best = Math.max(best, state.progress);
        summary = state.summary;
      } catch (error) {
        if (!isTransient(error)) throw error;
        doneSince = undefined;
        summary = (error as Error).message;
      }
      if (doneSince === undefined && now() > deadline) {
        throw new UserError(`the rollout made no progress in ${this.#timeoutMs / 1000} s (--timeout): ${summary}`);
      }
      // Long lists are asked for less often.
      await sleep(Math.max(POLL_MS, 2 * (now() - began)), signal);
    }
  }

  /** The revert takes the pod away, and its log with it. */
  async #lastWords({ name }: PodFacts, container: string | undefined): Promise<string> {
    const { client, namespace } = this.#dns;
    const access = { verb: 'get', resource: PODS, subresource: 'log', namespace, name };
    const path = `${pathOf(PODS, namespace, name)}/log`;
    const query = { container, tailLines: '3' };
    const log = await client.transport
      .exchange({ access, method: 'GET', path, query, deadlineMs: LOG_DEADLINE_MS }, (body) => readText(body, access))
      .catch(() => '');
    return log.trim() && `: ${printable(truncate(log.trim().replace(/\s+/g, ' '), 500))}`;
  }
}
