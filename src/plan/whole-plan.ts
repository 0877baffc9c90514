import { type PortsPlan, planPorts } from './ports/ports.ts';
import { type OutputPlan, planOutput } from './records/output.ts';
import { planRecords, type RecordsPlan } from './records/records.ts';
import type { PlanSettings } from './settings.ts';
import type { Snapshot } from './snapshot.ts';

export interface Plan {
  readonly records: RecordsPlan;
  readonly output: OutputPlan;
  readonly ports: PortsPlan;
}

/** The whole plan. The controller calls the parts one by one, so that records and ports never wait for each other. */
export function plan(snapshot: Snapshot, settings: PlanSettings): Plan {
  const records = planRecords(snapshot, settings);
  return { records, output: planOutput(records.text, snapshot.output, settings), ports: planPorts(snapshot, settings) };
}
