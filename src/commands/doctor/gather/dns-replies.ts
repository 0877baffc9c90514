import { connect, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { addAbortSignal, type Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import type { V1Service } from '@kubernetes/client-node';
import pMap from 'p-map';
import { NODES } from '../../../kube/resources.ts';
import { sameAddresses } from '../../../lib/addresses.ts';
import { codeOf, messageOf } from '../../../lib/errors.ts';
import { now, sleep, withDeadline } from '../../../lib/time.ts';
import type { PlanSettings } from '../../../plan/settings.ts';
import { type DnsServer, servicesOf } from '../../../topology/dns-servers.ts';
import type { Answer, DnsAddress, DnsReplica, DnsReplies } from '../evidence/calls.ts';
import type { PlanState } from '../evidence/evidence.ts';
import { type ExaminedNode, examineNode, namesOf, sample } from '../evidence/nodes.ts';
import { ask } from './dns-query.ts';
import { SETTLE_MS } from './plan-state.ts';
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
  readonly dnsReplicas: Promise<readonly DnsReplica[]>;
  readonly services: Promise<readonly V1Service[]>;
}

export async function askDnsServers(
  reader: Reader,
  named: readonly DnsAddress[],
  settings: PlanSettings,
  sources: Sources,
): Promise<DnsReplies[]> {
  const targets = named.length > 0 ? named.map(directTarget) : await replicaTargets(reader, sources);
  const state = await sources.state;
  const first = await askTargets(targets, namesToAsk(state));
  const isWrong = ([name, { addresses }]: [string, Answer]): boolean =>
    !sameAddresses(addresses, state.plan.records.records.get(name) ?? []);
  const wrongNames = first.map(({ answers }) => [...answers].filter(isWrong).map(([name]) => name));
  const doubted = new Set(wrongNames.flat());
  if (doubted.size === 0) return first;

  // Nodes may join, leave or change while we ask. So we ask again, and then drop those that are no longer as planned.
  await sleep(SETTLE_MS);
  const again = targets.filter((_, index) => wrongNames[index]?.length);
  const second = new Map((await askTargets(again, [...doubted])).map(({ target, answers }) => [target, answers]));
  const doubtedNodes = state.nodes.filter((node) => namesOf(node).some((name) => doubted.has(name)));
  const outdated = new Set((await changedNodes(reader, doubtedNodes, settings)).flatMap(namesOf));
  return first.map((replies) => ({
    ...replies,
    asked: replies.asked.filter((name) => !outdated.has(name)),
    answers: new Map(
      [...replies.answers, ...(second.get(replies.target) ?? [])].filter(([name]) => !outdated.has(name)),
    ),
  }));
}

async function changedNodes(
  reader: Reader,
  nodes: readonly ExaminedNode[],
  settings: PlanSettings,
): Promise<ExaminedNode[]> {
  const ifChanged = async (node: ExaminedNode): Promise<ExaminedNode[]> => {
    const object = await reader.get(NODES, { name: node.name });
    return object && isDeepStrictEqual(examineNode(object, settings), node) ? [] : [node];
  };
  return (await pMap(nodes, ifChanged, { concurrency: CONCURRENT_REPLICAS })).flat();
}

function namesToAsk({ nodes, plan }: PlanState): string[] {
  return [...new Set(sample(nodes, SAMPLED_NODES).flatMap(namesOf))].filter((name) => plan.records.records.has(name));
}

function directTarget({ host, port }: DnsAddress): Target {
  return { target: `${isIPv6(host) ? `[${host}]` : host}:${port}`, open: async () => connect(port, host) };
}

async function replicaTargets(reader: Reader, sources: Sources): Promise<Target[]> {
  const [replicas, services] = await Promise.all([sources.dnsReplicas, sources.services]);
  const ownAddresses = Object.values(networkInterfaces()).flatMap((entries = []) =>
    entries.map(({ address }) => address),
  );
  return replicas.flatMap(({ server, pod, hostIP = '' }): Target[] => {
    const { namespace, hostAddress } = server.workload;
    const replica = { target: `Pod ${pod}`, server, pod };
    // A port-forward arrives at 127.0.0.1. On any other address, a host resolver can be asked only from its own host.
    if (hostAddress === undefined || hostAddress === '127.0.0.1') {
      const port = portOf(server, services);
      return [{ ...replica, open: () => portForward(reader.kubeconfig, namespace, pod, port) }];
    }
    return ownAddresses.includes(hostIP) ? [{ ...directTarget({ host: hostAddress, port: 53 }), ...replica }] : [];
  });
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
