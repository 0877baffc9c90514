import { NODES } from '../../kube/resources.ts';
import { sameAddresses } from '../../lib/addresses.ts';
import { sleep } from '../../lib/time.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import { readSnapshot } from '../../sources/read.ts';
import { examineNode, type NodeChoice } from '../evidence/nodes.ts';
import { type PlanState, toPlanState } from '../evidence/plan-state.ts';
import { CALL, CATCH_UP_MS, type Reader } from './reader.ts';

/** A difference counts only if a second read finds it too: nodes may be joining, or the leader changing. */
export async function readPlanState(
  reader: Reader,
  settings: PlanSettings,
  choice: NodeChoice,
  leaderSeen: Promise<unknown>,
): Promise<PlanState> {
  const read = async (): Promise<PlanState> => {
    const nodes = await reader.map(NODES, {}, (object) => examineNode(object, settings));
    return toPlanState(await readSnapshot(reader.client, settings, CALL, { nodes }), nodes, settings, choice);
  };
  const first = await read();
  if (first.plan.output.action !== 'write' && !first.plan.ports.ports) return first;
  await Promise.allSettled([leaderSeen]);
  await sleep(CATCH_UP_MS);
  const second = await read();
  const staleBefore = new Set(first.staleNames);
  const planned = ({ plan }: PlanState, name: string): readonly string[] => plan.records.records.get(name) ?? [];
  // A node that joined during the first read and left during the second differs both times, but not in the same way.
  const lasts = (name: string): boolean =>
    staleBefore.has(name) && sameAddresses(planned(first, name), planned(second, name));
  return { ...second, staleNames: second.staleNames.filter(lasts) };
}
