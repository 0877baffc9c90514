import type { V1ConfigMap } from '@kubernetes/client-node';
import type { EventRecorder } from '../../kube/events.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import { parseHosts } from '../../plan/records/hosts.ts';
import { planOutput } from '../../plan/records/output.ts';
import type { RecordsPlan } from '../../plan/records/records.ts';
import { NEEDED_NAMES_ANNOTATION, outputFacts } from '../../plan/snapshot.ts';
import { type Caches, recordsPath } from '../caches.ts';
import type { Context } from '../context.ts';
import { isFromLeader, type Planner } from '../planner.ts';
import { describeChanges, reportRecordChanges } from '../status/record-changes.ts';
import type { Decision, ManagedObject } from './object-writer.ts';

/** Our key and our annotation in the records ConfigMap. */
export function managedRecords(
  context: Context,
  caches: Caches,
  planner: Planner,
  events: EventRecorder | undefined,
): ManagedObject<V1ConfigMap> {
  const { settings, metrics, log } = context;
  const key = settings.recordsKey;
  /** The last plan that the ConfigMap held. */
  let held: RecordsPlan | undefined;
  let seen: string | undefined;

  function decide(): Decision<V1ConfigMap> {
    const plan = planner.current();
    const { text, annotation } = plan;
    const output = caches.output.only?.value;
    const { action, bytes, ...outputPlan } = planOutput(text, output, settings);
    const problems = [...plan.problems, ...outputPlan.problems];

    metrics.configmapBytes.set(bytes);
    // Under churn a standby never sees a match, but it sees the leader's writes. A stale cache proves nothing.
    const leaderWrote = output && seen !== undefined && seen !== output.text && isFromLeader(output);
    seen = output?.text;
    if ((action === 'none' || leaderWrote) && caches.recordInputs.every((input) => input.current))
      metrics.lastSync.setToCurrentTime();

    if (action === 'none') held = plan;
    const goal = text + annotation;
    const annotates = annotation !== (output?.neededNames ?? '');
    if (action !== 'write' && !annotates) return { action, goal, problems };
    // The hosts files need the names even where the ConfigMap can take no records.
    const writesText = action === 'write';
    return {
      action: 'write',
      goal,
      problems,
      fields: {
        ...(annotates && { metadata: { annotations: { [NEEDED_NAMES_ANNOTATION]: annotation || null } } }),
        // A key cannot be in both maps.
        ...(writesText && { data: { [key]: text }, ...(output?.binary && { binaryData: { [key]: null } }) }),
      },
      isIn(reply): boolean {
        const stored = outputFacts(reply, settings);
        return stored.neededNames === annotation && (!writesText || stored.text === text);
      },
      onWritten(): object {
        if (!writesText) return { only: NEEDED_NAMES_ANNOTATION };
        metrics.lastSync.setToCurrentTime();
        const records = held && held.text === output?.text ? held.records : parseHosts(output?.text ?? '');
        const before = { records, tunnelAddresses: held?.routes.tunnel.addresses ?? [] };
        held = plan;
        return { names: plan.records.size, ...describeChanges(reportRecordChanges(log, events, before, plan)) };
      },
    };
  }

  return {
    name: 'records',
    resource: CONFIG_MAPS,
    ref: { namespace: settings.namespace, name: settings.recordsConfigmap },
    path: recordsPath(settings),
    cache: caches.output,
    inputs: caches.recordInputs,
    contestedReason: 'output_contested',
    decide,
  };
}
