import { connect, isIPv6 } from 'node:net';
import { addAbortSignal, type Duplex } from 'node:stream';
import type { V1Service } from '@kubernetes/client-node';
import pMap from 'p-map';
import { PODS } from '../../../kube/resources.ts';
import { codeOf, messageOf } from '../../../lib/errors.ts';
import { now, withDeadline } from '../../../lib/time.ts';
import { type DnsServer, servesRecords, servicesOf } from '../../../topology/dns-servers.ts';
import { isReady } from '../../../topology/workloads.ts';
import type { Answer, DnsAddress, DnsReplies } from '../evidence/calls.ts';
import type { PlanState } from '../evidence/evidence.ts';
import { namesOf, sample } from '../evidence/nodes.ts';
import { ask } from './dns-query.ts';
import { ForwardError, portForward } from './port-forward.ts';
import { DEADLINE_MS, Reader } from './reader.ts';

const SAMPLED_NODES = 120;
/** CoreDNS closes a connection after 128 queries, and each name takes two. */
const NAMES_PER_CONNECTION = 60;
/** CoreDNS may be a DaemonSet on thousands of nodes, and each port-forward costs kube-apiserver a connection. */
const CONCURRENT_REPLICAS = 20;
const ALL_REPLICAS_MS = 20_000;

interface Target extends Pick<DnsReplies, 'target' | 'server' | 'pod'> {
  readonly open: () => Promise<Duplex>;
}

interface Sources {
  readonly state: Promise<PlanState>;
  readonly dnsServers: Promise<readonly DnsServer[]>;
  readonly services: Promise<readonly V1Service[]>;
}

export async function askDnsServers(
  reader: Reader,
  named: readonly DnsAddress[],
  sources: Sources,
): Promise<DnsReplies[]> {
  const targets = named.length > 0 ? named.map(directTarget) : await replicaTargets(reader, sources);
  return askTargets(targets, namesToAsk(await sources.state));
}

function namesToAsk({ nodes, plan }: PlanState): string[] {
  return [...new Set(sample(nodes, SAMPLED_NODES).flatMap(namesOf))].filter((name) => plan.records.records.has(name));
}

function directTarget({ host, port }: DnsAddress): Target {
  return { target: `${isIPv6(host) ? `[${host}]` : host}:${port}`, open: async () => connect(port, host) };
}

async function replicaTargets(reader: Reader, sources: Sources): Promise<Target[]> {
  const [servers, services] = await Promise.all([sources.dnsServers, sources.services]);
  const targets = servers.filter(servesRecords).map(async (server) => {
    const { namespace, selector: labelSelector } = server.workload;
    const port = portOf(server, services);
    const pods = await reader.map(PODS, { namespace, labelSelector }, ({ metadata, status }) =>
      isReady(status) && !metadata?.deletionTimestamp ? [metadata?.name ?? ''] : [],
    );
    const open = (pod: string) => () => portForward(reader.kubeconfig, namespace, pod, port);
    return pods.flat().map((pod) => ({ target: `Pod ${pod}`, server, pod, open: open(pod) }));
  });
  return (await Promise.all(targets)).flat();
}

/** The port that its Service sends queries to. */
function portOf(server: DnsServer, services: readonly V1Service[]): number {
  const declared = server.container.ports ?? [];
  const target = servicesOf(server, services)[0]?.spec?.ports?.find(({ port }) => port === 53)?.targetPort;
  if (typeof target === 'number') return target;
  const port = declared.find(({ name, protocol }) => (target === undefined ? protocol === 'UDP' : name === target));
  return port?.containerPort ?? 53;
}

/** Those still waiting at the deadline are reported as not asked, and what the others said is kept. */
export function askTargets(targets: readonly Target[], asked: readonly string[]): Promise<DnsReplies[]> {
  const lastStart = now() + ALL_REPLICAS_MS;
  return pMap(targets, (target) => askTarget(now() > lastStart ? { ...target, open: tooLate } : target, asked), {
    concurrency: CONCURRENT_REPLICAS,
  });
}

function tooLate(): never {
  throw new ForwardError(`its turn did not come within ${ALL_REPLICAS_MS / 1000} s`);
}

async function askTarget({ open, ...target }: Target, asked: readonly string[]): Promise<DnsReplies> {
  const answers = new Map<string, Answer>();
  try {
    for (let start = 0; start < asked.length; start += NAMES_PER_CONNECTION) {
      const names = asked.slice(start, start + NAMES_PER_CONNECTION);
      // The replica's time starts only now: a slow port-forward is not its fault.
      const connection = await open();
      await withDeadline(DEADLINE_MS, undefined, async (signal) => {
        for await (const [name, answer] of ask(addAbortSignal(signal, connection), names)) answers.set(name, answer);
      });
    }
    return { ...target, asked, answers };
  } catch (error) {
    const kind =
      error instanceof ForwardError ? 'port-forward' : codeOf(error) === 'ECONNREFUSED' ? 'refused' : 'other';
    return { ...target, asked, answers, error: { kind, message: messageOf(error) } };
  }
}
