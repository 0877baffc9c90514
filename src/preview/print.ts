import type { KubeClient } from '../kube/client.ts';
import { print } from '../lib/output.ts';
import type { PlanSettings } from '../plan/settings.ts';
import { plan } from '../plan/whole-plan.ts';
import { readSnapshot } from '../sources/read.ts';
import { savedSnapshot } from '../sources/saved/snapshot.ts';
import { neededSources, SOURCES, unavailableWarning } from '../sources/table.ts';
import { asJson, asText, reportOf } from './report.ts';

/** Prints the plan for a cluster or a file, and returns whether it changes anything. */
export async function printPlan(
  from: KubeClient | string,
  settings: PlanSettings,
  output: 'text' | 'json' | 'hosts',
): Promise<boolean> {
  const snapshot = await (typeof from === 'string'
    ? savedSnapshot(from, settings, warn)
    : readSnapshot(from, settings, { retry: true }));
  const unavailable = neededSources(settings).filter((name) => SOURCES[name].protects && !snapshot[name]);
  if (unavailable.length > 0) warn(unavailableWarning(unavailable, settings));
  const planned = plan(snapshot, settings);
  const report = reportOf(planned, snapshot);
  if (output === 'hosts') {
    for (const { message } of report.problems) warn(message);
    // A file or a pipe gets the ConfigMap's exact bytes, which end with no newline.
    print(planned.records.text + (process.stdout.isTTY ? '\n' : ''));
  } else print(output === 'json' ? asJson(report) : asText(report, settings));
  return report.hasChanges;
}

function warn(line: string): void {
  process.stderr.write(`warning: ${line}\n`);
}
