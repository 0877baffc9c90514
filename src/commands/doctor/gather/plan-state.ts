import { NODES } from '../../../kube/resources.ts';
import { UserError } from '../../../lib/errors.ts';
import { sleep } from '../../../lib/time.ts';
import { diffRecords, parseHosts } from '../../../plan/hosts.ts';
import { plan } from '../../../plan/plan.ts';
import type { PlanSettings } from '../../../plan/settings.ts';
import { findTunnel } from '../../../plan/tunnel.ts';
import { readSnapshot } from '../../../sources/read.ts';
import type { PlanState } from '../evidence/evidence.ts';
import { examineNode } from '../evidence/nodes.ts';
import { CALL, Reader } from './reader.ts';

/** Longer than a working controller takes to follow a change. */
const SETTLE_MS = 1_000;

/** A difference counts only if a second read finds it too: nodes may be joining while we read. */
export async function readPlanState(
  reader: Reader,
  settings: PlanSettings,
  node: string | undefined,
): Promise<PlanState> {
  const first = await readOnce(reader, settings, node);
  if (first.plan.output.action !== 'write' && !first.plan.ports.ports) return first;
  await sleep(SETTLE_MS);
  const second = await readOnce(reader, settings, node);
  const staleBefore = new Set(first.staleNames);
  return { ...second, staleNames: second.staleNames.filter((name) => staleBefore.has(name)) };
}

async function readOnce(reader: Reader, settings: PlanSettings, node: string | undefined): Promise<PlanState> {
  const allNodes = await reader.map(NODES, {}, (object) => examineNode(object, settings));
  const followed = allNodes.find(({ name }) => name === node);
  if (node !== undefined && !followed) throw new UserError(`--node: the cluster has no node ${node}.`);

  const snapshot = await readSnapshot(reader.client, settings, CALL, { nodes: allNodes });
  const planned = plan(snapshot, settings);
  const { added, changed, removed } = diffRecords(parseHosts(snapshot.output?.text ?? ''), planned.records.records);
  return {
    snapshot,
    plan: planned,
    tunnel: findTunnel(snapshot, settings),
    allNodes,
    followed,
    nodes: followed ? [followed] : allNodes,
    staleNames: [...added, ...changed, ...removed],
  };
}
