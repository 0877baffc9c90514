import { connect } from '../../../kube/client.ts';
import type { KubeconfigChoice } from '../../../kube/kubeconfig.ts';
import type { WorkloadObject } from '../../../kube/resources.ts';
import { UserError } from '../../../lib/errors.ts';
import { printable } from '../../../lib/text.ts';
import { CorefileError } from '../../../topology/corefile.ts';
import { selectorText } from '../../../topology/workloads.ts';
import { applyUndo, applyWiring } from './apply.ts';
import { changesNothing, diffOf, planUndo, planWiring, type RecordsSource, stepsByHand } from './change.ts';
import { type ClusterDns, findClusterDns } from './cluster-dns.ts';
import { Rollout } from './rollout.ts';
import { interruptsService, obstacle } from './rollout-state.ts';
import type { WorkloadName } from './workload.ts';

export interface CoreDnsSetup extends KubeconfigChoice, RecordsSource {
  readonly namespace: string;
  readonly workload: WorkloadName | undefined;
  readonly dryRun: boolean;
  readonly undo: boolean;
  readonly timeout: number;
}

export async function setUpCoreDns(settings: CoreDnsSetup): Promise<void> {
  const { undo } = settings;
  const dns = await findClusterDns(connect(settings), settings.namespace, settings.workload);
  const workload = await dns.workload();
  const refusal = (why: string): UserError =>
    new UserError(`${dns.title} was not changed: ${printable(why)}.${undo ? '' : `\n\n${stepsByHand(settings)}`}`);
  const change = await (undo ? planUndo(dns, workload) : planWiring(dns, workload, settings)).catch(
    (error: unknown) => {
      if (error instanceof CorefileError) throw refusal(`in its Corefile, ${error.message}`);
      throw error instanceof UserError ? refusal(error.message) : error;
    },
  );
  if (changesNothing(change)) {
    return say(
      undo ? `Nothing to undo in ${dns.title}.` : `Nothing to change: ${dns.title} serves the records already.`,
    );
  }

  const rollout = new Rollout(dns, settings.timeout);
  const awayPods = (await rollout.pods(workload)).filter((pod) => pod.away).length;
  const stall = obstacle(workload, awayPods);
  if (stall && !undo) throw refusal(stall);
  const warnings = undo
    ? [stall && `the pods keep running as they are, since ${stall}.`]
    : await risks(dns, workload, settings);
  if (awayPods > 0) warnings.push(`${awayPods} pods are on nodes that are not ready, and change when those return.`);
  for (const warning of warnings) if (warning) process.stderr.write(`warning: ${printable(warning)}\n`);
  if (settings.dryRun) return diffOf(dns.title, change).trimEnd().split(/\r?\n/).forEach(say);

  const job = { dns, rollout, signal: interruption(), say };
  if (undo) {
    await applyUndo(job, change, stall === undefined);
    return say(`Done: ${dns.title} no longer serves the records.`);
  }
  await applyWiring(job, change);
  say(`Done: ${dns.title} serves the records.`);
  const selector = selectorText(workload.spec?.selector);
  say(`Changes take about a minute to reach it, unless the controller runs with --refresh-pods '${selector}'.`);
}

async function risks(
  dns: ClusterDns,
  workload: WorkloadObject,
  { recordsConfigmap }: RecordsSource,
): Promise<string[]> {
  const { labels = {}, annotations = {} } = workload.metadata ?? {};
  const manager =
    ('objectset.rio.cattle.io/id' in annotations && 'k3s') ||
    (labels['addonmanager.kubernetes.io/mode'] === 'Reconcile' && 'the addon manager') ||
    labels['app.kubernetes.io/managed-by'];
  return [
    !(await dns.configMap(recordsConfigmap)) &&
      `ConfigMap ${recordsConfigmap} does not exist yet. Its records are served once the controller has made it.`,
    interruptsService(workload) &&
      'its update strategy lets all pods stop at once, so cluster DNS pauses at each restart.',
    manager && `${manager} manages ${dns.title}, and may overwrite this change. Run this command again when it has.`,
  ].filter((risk) => typeof risk === 'string');
}

/** The first signal ends the wait, so that the revert can run. A second ends the process. */
function interruption(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(name, () => interrupt.abort(new UserError(`interrupted by ${name}`)));
  }
  // A terminal that has hung up must not stop the revert.
  process.stderr.on('error', () => undefined);
  return interrupt.signal;
}

function say(line: string): void {
  process.stdout.write(`${line.split('\t').map(printable).join('\t')}\n`);
}
