import type { V1ConfigMap } from '@kubernetes/client-node';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import { planOutput } from '../../plan/output.ts';
import { RECORD_KINDS } from '../../plan/records.ts';
import { RecordChanges } from './changes.ts';
import { type Cluster, recordsPath } from './cluster.ts';
import type { Context } from './context.ts';
import type { Decision, ManagedObject } from './object-writer.ts';
import type { Planner } from './planner.ts';

/** Our key in the output ConfigMap. */
export function managedRecords(context: Context, cluster: Cluster, planner: Planner): ManagedObject<V1ConfigMap> {
  const { settings, metrics } = context;
  const key = settings.recordsKey;
  const changes = new RecordChanges();

  function decide(): Decision {
    const plan = planner.current();
    const { text, counts } = plan;
    const output = cluster.output.only?.value;
    const { action, bytes, ...outputPlan } = planOutput(text, output, settings);
    const problems = [...plan.problems, ...outputPlan.problems];

    for (const kind of RECORD_KINDS) metrics.records.set({ kind }, counts[kind]);
    metrics.configmapBytes.set(bytes);
    // Each write brings us back here to confirm it. To match a cache that can no longer be filled proves nothing.
    if (action === 'none' && cluster.recordInputs.every((input) => input.readable)) metrics.lastSync.setToCurrentTime();

    if (action !== 'write') return { action, goal: text, problems };
    // A key cannot be in both maps, and someone may have moved ours.
    const moved = output && output.text === undefined && { binaryData: { [key]: null } };
    const fields = { data: { [key]: text }, ...moved };
    return { action, goal: text, problems, fields, describe: () => changes.describe(output?.text, plan) };
  }

  return {
    name: 'records',
    resource: CONFIG_MAPS,
    ref: { namespace: settings.namespace, name: settings.recordsConfigmap },
    path: recordsPath(settings),
    cache: cluster.output,
    inputs: cluster.recordInputs,
    contestedReason: 'output_contested',
    decide,
  };
}
