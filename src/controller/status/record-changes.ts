import type { EventRecorder, Notice } from '../../kube/events.ts';
import { groupBy } from '../../lib/collections.ts';
import { MAX_NAME_LENGTH } from '../../lib/names.ts';
import { capped, printable, truncate } from '../../lib/text.ts';
import { type Explanation, explainNames, SET_BY_ALIAS } from '../../plan/records/explain.ts';
import { diffRecords, type Records, type RecordsDiff } from '../../plan/records/hosts.ts';
import type { RecordsPlan } from '../../plan/records/records.ts';
import type { NodeFacts } from '../../plan/snapshot.ts';
import type { Logger } from '../../telemetry/log.ts';

/** For each write, so that a burst stays readable. The writers' rate limits bound the rest. */
const MAX_NAMES = 20;

/** The fields of a write's log line: each list that is not empty. */
export function describeChanges(changes: RecordsDiff): object {
  return Object.fromEntries(
    Object.entries({ ...changes })
      .filter(([, names]) => names.length > 0)
      .map(([kind, names]) => [kind, capped(names, MAX_NAMES).map(safe)]),
  );
}

/**
 * Logs why a write changed each record, and sends an Event to each Node that it moved on or off the tunnel.
 * `before.tunnelAddresses` are those that the old records were planned with, if they are known.
 */
export function reportRecordChanges(
  log: Logger,
  events: EventRecorder | undefined,
  before: { readonly records: Records; readonly tunnelAddresses: readonly string[] },
  plan: RecordsPlan,
): RecordsDiff {
  const diff = diffRecords(before.records, plan.records);
  const names = new Set([...diff.changed, ...diff.removed, ...diff.added].slice(0, MAX_NAMES));
  const involved = plan.nodes.filter(({ name, hostname = name }) => names.has(name) || names.has(hostname));
  const claims = groupBy(
    involved.flatMap((node) => explainNames(node, plan).map((explanation) => ({ node, ...explanation }))),
    ({ name }) => name,
  );
  for (const name of names) {
    const from = capped(before.records.get(name) ?? [], MAX_NAMES);
    const to = plan.records.get(name) ?? [];
    const claim = claims.get(name)?.find(({ addresses }) => addresses.length > 0) ?? claims.get(name)?.[0];
    const reason = claim?.why ?? (to.length > 0 ? SET_BY_ALIAS : 'no node has this name');
    log.info({ name: safe(name), node: claim?.node.name, from, to, reason }, 'record changed');
    const move =
      claim?.node.name === name && moveOf(claim, from, [...before.tunnelAddresses, ...plan.routes.tunnel.addresses]);
    if (move) events?.record(move);
  }
  return diff;
}

function moveOf(claim: Explanation & { node: NodeFacts }, from: string[], tunnel: string[]): Notice | undefined {
  const { name, addresses, tunnelled, why, node } = claim;
  const otherWay = tunnelled ? node.addresses : tunnel;
  const left = from.find((address) => otherWay.includes(address) && !addresses.includes(address));
  if (left === undefined || addresses.length === 0) return undefined;
  return {
    // As the kubelet refers to its Node, so that `kubectl describe node` finds the Event.
    about: { apiVersion: 'v1', kind: 'Node', name, uid: name },
    type: 'Normal',
    reason: tunnelled ? 'MovedToTunnel' : 'MovedOffTunnel',
    subject: name,
    message: `Node ${name} resolves to ${addresses.join(', ')}, and no longer to ${left}: ${why}.`,
  };
}

function safe(name: string): string {
  return printable(truncate(name, MAX_NAME_LENGTH));
}
