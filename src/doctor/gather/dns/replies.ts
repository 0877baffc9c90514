import { addAbortSignal } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { NODES } from '../../../kube/resources.ts';
import { codeOf, messageOf } from '../../../lib/errors.ts';
import { now, sleep, withDeadline } from '../../../lib/time.ts';
import type { PlanSettings } from '../../../plan/settings.ts';
import { type Answer, type DnsAddress, type DnsReplies, isAsPlanned } from '../../evidence/calls.ts';
import type { ClusterFacts } from '../../evidence/evidence.ts';
import { type ExaminedNode, examineNode, namesOf, sample } from '../../evidence/nodes.ts';
import type { Pending } from '../cluster.ts';
import { CATCH_UP_MS, DEADLINE_MS, type Reader } from '../reader.ts';
import { ForwardError } from './port-forward.ts';
import { ask } from './query.ts';
import { directTarget, replicaTargets, type Target } from './targets.ts';

const SAMPLED_NODES = 120;
/** CoreDNS closes a connection after 128 queries, and each name takes two. */
const NAMES_PER_CONNECTION = 60;
/** CoreDNS may be a DaemonSet on thousands of nodes, and each port-forward costs kube-apiserver a connection. */
const CONCURRENT_REPLICAS = 20;
const ALL_REPLICAS_MS = 20_000;

export async function askDnsServers(
  reader: Reader,
  named: readonly DnsAddress[],
  settings: PlanSettings,
  cluster: Pending<ClusterFacts>,
): Promise<DnsReplies[]> {
  const targets = named.length > 0 ? named.map(directTarget) : await replicaTargets(reader, cluster);
  const state = await cluster.state;
  const { records } = state.plan.records;
  const names = [...new Set(sample(state.nodes, SAMPLED_NODES).flatMap(namesOf))].filter((name) => records.has(name));
  const first = await askTargets(targets, names);
  const isWrong = ([name, answer]: [string, Answer]): boolean => !isAsPlanned(answer, records.get(name));
  const wrongNames = first.map(({ answers }) => [...answers].filter(isWrong).map(([name]) => name));
  const doubted = new Set(wrongNames.flat());
  if (doubted.size === 0) return first;

  // Nodes may join, leave or change while we ask. So we ask again, and then drop those that are no longer as planned.
  await sleep(CATCH_UP_MS);
  const again = targets.filter((_, index) => wrongNames[index]?.length);
  const second = new Map((await askTargets(again, [...doubted])).map(({ target, answers }) => [target, answers]));
  const doubtedNodes = state.nodes.filter((node) => namesOf(node).some((name) => doubted.has(name)));
  const changed = new Set((await changedNodes(reader, doubtedNodes, settings)).flatMap(namesOf));
  return first.map((replies) => {
    const answers = [...replies.answers, ...(second.get(replies.target) ?? [])].filter(([name]) => !changed.has(name));
    return { ...replies, asked: replies.asked.filter((name) => !changed.has(name)), answers: new Map(answers) };
  });
}

async function changedNodes(reader: Reader, nodes: ExaminedNode[], settings: PlanSettings): Promise<ExaminedNode[]> {
  const objects = await pMap(nodes, ({ name }) => reader.get(NODES, { name }), { concurrency: CONCURRENT_REPLICAS });
  const present = objects.map((object) => object && examineNode(object, settings));
  return nodes.filter((node, index) => !isDeepStrictEqual(node, present[index]));
}

/** Those still waiting at the deadline are reported as not asked, and what the others said is kept. */
export function askTargets(targets: readonly Target[], asked: readonly string[]): Promise<DnsReplies[]> {
  const lastStart = now() + ALL_REPLICAS_MS;
  return pMap(targets, (target) => askTarget(target, asked, lastStart), { concurrency: CONCURRENT_REPLICAS });
}

async function askTarget(
  { open, ...target }: Target,
  asked: readonly string[],
  lastStart: number,
): Promise<DnsReplies> {
  const answers = new Map<string, Answer>();
  try {
    if (now() > lastStart) throw new ForwardError(`its turn did not come within ${ALL_REPLICAS_MS / 1000} s`);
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
