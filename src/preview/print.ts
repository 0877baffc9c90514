import type { KubeconfigChoice } from '../kube/auth/kubeconfig.ts';
import { connect } from '../kube/client.ts';
import { print } from '../lib/output.ts';
import type { PlanSettings } from '../plan/settings.ts';
import { plan } from '../plan/whole-plan.ts';
import { readSnapshot } from '../sources/read.ts';
import { savedSnapshot } from '../sources/saved/snapshot.ts';
import { neededSources, SOURCES, unavailableWarning } from '../sources/table.ts';
import { asJson, asText, reportOf } from './report.ts';

export interface PlanOptions extends PlanSettings, KubeconfigChoice {
  readonly from: string | undefined;
  readonly output: 'text' | 'json' | 'hosts';
}

/** Prints the plan, and returns whether it changes anything. */
export async function printPlan(settings: PlanOptions): Promise<boolean> {
  const { from, output } = settings;
  const snapshot = await (from === undefined
    ? readSnapshot(connect(settings), settings, { retry: true })
    : savedSnapshot(from, settings, warn));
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
