import { NODES } from '../../kube/resources.ts';
import { sameAddresses } from '../../lib/addresses.ts';
import { UserError } from '../../lib/errors.ts';
import { matchesSelector } from '../../lib/selector.ts';
import { quote } from '../../lib/text.ts';
import { sleep } from '../../lib/time.ts';
import { diffRecords, parseHosts } from '../../plan/records/hosts.ts';
import { findRoutes } from '../../plan/records/routes.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import { plan } from '../../plan/whole-plan.ts';
import { readSnapshot } from '../../sources/read.ts';
import type { DoctorOptions, PlanState } from '../evidence/evidence.ts';
import { dialledName, examineNode } from '../evidence/nodes.ts';
import { CALL, Reader } from './reader.ts';

/** Longer than a working controller takes to follow a change. */
export const SETTLE_MS = 1_000;

type Chosen = Pick<DoctorOptions, 'node' | 'selector'>;

/** A difference counts only if a second read finds it too: nodes may be joining while we read. */
export async function readPlanState(reader: Reader, settings: PlanSettings, chosen: Chosen): Promise<PlanState> {
  const first = await readOnce(reader, settings, chosen);
  if (first.plan.output.action !== 'write' && !first.plan.ports.ports) return first;
  await sleep(SETTLE_MS);
  const second = await readOnce(reader, settings, chosen);
  const staleBefore = new Set(first.staleNames);
  const planned = ({ plan: { records } }: PlanState, name: string): readonly string[] =>
    records.records.get(name) ?? [];
  // A node that joined during the first read and left during the second differs both times, but not in the same way.
  const lasts = (name: string): boolean =>
    staleBefore.has(name) && sameAddresses(planned(first, name), planned(second, name));
  return { ...second, staleNames: second.staleNames.filter(lasts) };
}

async function readOnce(reader: Reader, settings: PlanSettings, { node, selector }: Chosen): Promise<PlanState> {
  const allNodes = await reader.map(NODES, {}, (object) => examineNode(object, settings));
  const followed = allNodes.find(({ name }) => name === node);
  if (node !== undefined && !followed) throw new UserError(`--node: the cluster has no node ${node}.`);
  const selected = selector ? allNodes.filter(({ labels }) => matchesSelector(selector, labels)) : allNodes;
  if (selector && selected.length === 0) throw new UserError(`--selector: no node matches ${quote(selector.text)}.`);

  const snapshot = await readSnapshot(reader.client, settings, CALL, { nodes: allNodes });
  const routes = findRoutes(snapshot, settings);
  const planned = plan(snapshot, settings);
  const { added, changed, removed } = diffRecords(parseHosts(snapshot.output?.text ?? ''), planned.records.records);
  return {
    snapshot,
    plan: planned,
    tunnel: { ...routes.tunnel, carries: (each) => routes.isTunnelled(dialledName(each), each) },
    allNodes,
    followed,
    nodes: followed ? [followed] : selected,
    staleNames: [...added, ...changed, ...removed],
  };
}
