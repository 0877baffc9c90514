import { connect, isIPv6 } from 'node:net';
import { addAbortSignal, type Duplex } from 'node:stream';
import type { V1Pod, V1Service } from '@kubernetes/client-node';
import { PODS } from '../../../kube/resources.ts';
import { messageOf } from '../../../lib/errors.ts';
import { now, withDeadline } from '../../../lib/time.ts';
import { type DnsServer, servesRecords, servicesOf } from '../../../topology/dns-servers.ts';
import { isReady } from '../../../topology/workloads.ts';
import { namesOf, sample } from '../model/nodes.ts';
import { type Answer, ask, type DnsAddress, NAMES_PER_CONNECTION } from './dns-query.ts';
import type { PlanState } from './plan-state.ts';
import { ForwardError, portForward } from './port-forward.ts';
import { DEADLINE_MS, type Reader } from './reader.ts';

const SAMPLED_NODES = 120;
/** CoreDNS may be a DaemonSet on thousands of nodes, and each port-forward costs kube-apiserver a connection. */
const CONCURRENT_REPLICAS = 20;
const ALL_REPLICAS_MS = 20_000;

/** What one replica, or one --dns-server, said. */
export interface DnsReplies {
  readonly target: string;
  /** Both undefined for a --dns-server. */
  readonly server?: DnsServer;
  readonly pod?: string;
  readonly asked: readonly string[];
  readonly answers: ReadonlyMap<string, Answer>;
  /** False where the port-forward failed, which says nothing of the replica. */
  readonly reached: boolean;
  /** Why answers are missing. */
  readonly error: string | undefined;
}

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
    const names = await reader.map(PODS, { namespace, labelSelector }, (pod) =>
      getsQueries(pod) ? pod.metadata?.name : undefined,
    );
    return names
      .filter((name) => name !== undefined)
      .map((name) => ({
        target: `Pod ${name}`,
        server,
        pod: name,
        open: () => portForward(reader.kubeconfig, namespace, name, port),
      }));
  });
  return (await Promise.all(targets)).flat();
}

function getsQueries({ metadata, status }: V1Pod): boolean {
  return isReady(status) && metadata?.deletionTimestamp === undefined;
}

/** The port that its Service sends queries to. */
function portOf(server: DnsServer, services: readonly V1Service[]): number {
  const declared = server.container.ports ?? [];
  const target = servicesOf(server, services)[0]?.spec?.ports?.find(({ port }) => port === 53)?.targetPort;
  if (typeof target === 'number') return target;
  const port = declared.find(({ name, protocol }) => (target === undefined ? protocol === 'UDP' : name === target));
  return port?.containerPort ?? 53;
}

/** Those whose turn comes too late are reported as not reached, and what the others said is kept. */
export async function askTargets(targets: readonly Target[], asked: readonly string[]): Promise<DnsReplies[]> {
  const lastStart = now() + ALL_REPLICAS_MS;
  const replies = await Promise.all(
    batches(targets, Math.ceil(targets.length / CONCURRENT_REPLICAS)).map(async (queue) => {
      const done: DnsReplies[] = [];
      for (const target of queue)
        done.push(await askTarget(now() > lastStart ? { ...target, open: tooLate } : target, asked));
      return done;
    }),
  );
  return replies.flat();
}

function tooLate(): never {
  throw new ForwardError(`its turn did not come within ${ALL_REPLICAS_MS / 1000} s`);
}

async function askTarget({ open, ...target }: Target, asked: readonly string[]): Promise<DnsReplies> {
  const answers = new Map<string, Answer>();
  try {
    for (const names of batches(asked, NAMES_PER_CONNECTION)) {
      // The replica's time starts only now: a slow way to it is not its fault.
      const connection = await open();
      await withDeadline(DEADLINE_MS, undefined, async (signal) => {
        for await (const [name, answer] of ask(addAbortSignal(signal, connection), names)) answers.set(name, answer);
      });
    }
    return { ...target, asked, answers, reached: true, error: undefined };
  } catch (error) {
    return { ...target, asked, answers, reached: !(error instanceof ForwardError), error: messageOf(error) };
  }
}

function batches<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) || 0 }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
