import { isDeepStrictEqual } from 'node:util';
import { CorefileError } from '../../inspect/coredns/corefile.ts';
import type { KubeconfigChoice } from '../../kube/auth/kubeconfig.ts';
import { connect } from '../../kube/client.ts';
import { UserError } from '../../lib/errors.ts';
import { printable } from '../../lib/text.ts';
import { applyUndo, applyWiring } from './apply.ts';
import { bypassWarnings } from './bypass-warnings.ts';
import { diffOf, manualSteps, planUndo, planWiring, type RecordsSource } from './changes.ts';
import { type Choice, type ClusterDns, findClusterDns } from './cluster-dns.ts';
import { interruptsService, rolloutBlocker } from './rollout-state.ts';

export interface CoreDnsSetup extends KubeconfigChoice, RecordsSource, Choice {
  readonly dryRun: boolean;
  readonly timeout: number;
}

export async function setUpCoreDns(settings: CoreDnsSetup): Promise<void> {
  const { undo } = settings;
  const dns = await findClusterDns(connect(settings), settings);
  const refusal = (why: string): UserError =>
    new UserError(`${dns.title} was not changed: ${printable(why)}.${undo ? '' : `\n\n${manualSteps(settings)}`}`);
  const plan = await (undo ? planUndo(dns) : planWiring(dns, settings)).catch((error: unknown) => {
    if (error instanceof CorefileError) throw refusal(`in its Corefile, ${error.message}`);
    throw error instanceof UserError ? refusal(error.message) : error;
  });
  const bypasses = undo ? [] : await bypassWarnings(dns, plan, settings);
  if (isDeepStrictEqual(plan.before, plan.after)) {
    bypasses.forEach(warn);
    return say(
      undo ? `Nothing to undo in ${dns.title}.` : `Nothing to change: ${dns.title} already serves the records.`,
    );
  }

  const offlinePods = (await dns.pods()).filter((pod) => pod.offline).length;
  const blocker = rolloutBlocker(dns.initial, offlinePods);
  if (blocker && !undo) throw refusal(blocker);
  const warnings = undo
    ? [blocker && `the pods keep running as they are, because ${blocker}.`]
    : await risks(dns, settings);
  if (offlinePods > 0)
    warnings.push(`${offlinePods} pods are on nodes that are not ready, and are updated when those nodes return.`);
  for (const warning of [...warnings, ...bypasses]) if (warning) warn(warning);
  if (settings.dryRun) return diffOf(dns, plan).trimEnd().split(/\r?\n/).forEach(say);

  const job = { dns, timeoutMs: settings.timeout, signal: abortOnSignal(), say };
  if (undo) {
    await applyUndo(job, plan, blocker === undefined);
    return say(`Done: ${dns.title} no longer serves the records.`);
  }
  await applyWiring(job, plan);
  say(`Done: ${dns.title} serves the records${bypasses.length > 0 ? ', but see the warnings above' : ''}.`);
  const { selector } = dns.workload;
  say(`Changes take about a minute to reach it, unless the controller runs with --refresh-pods '${selector}'.`);
}

async function risks(dns: ClusterDns, { recordsConfigmap }: RecordsSource): Promise<string[]> {
  const { labels = {}, annotations = {} } = dns.initial.metadata ?? {};
  const manager =
    ('objectset.rio.cattle.io/id' in annotations && 'k3s') ||
    (labels['addonmanager.kubernetes.io/mode'] === 'Reconcile' && 'the addon manager') ||
    labels['app.kubernetes.io/managed-by'];
  return [
    !(await dns.configMap(recordsConfigmap)) &&
      `ConfigMap ${recordsConfigmap} does not exist yet. Its records are served once the controller has created it.`,
    interruptsService(dns.initial) &&
      'its update strategy lets all pods stop at once, so cluster DNS pauses at each restart.',
    manager && `${manager} manages ${dns.title}, and may overwrite this change. If it does, run this command again.`,
  ].filter((risk) => typeof risk === 'string');
}

/** The first signal ends the wait, so that the revert can run. A second ends the process. */
function abortOnSignal(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(name, () => interrupt.abort(new UserError(`interrupted by ${name}`)));
  }
  // A closed terminal must not stop the revert.
  process.stderr.on('error', () => undefined);
  return interrupt.signal;
}

function warn(text: string): void {
  process.stderr.write(`warning: ${printable(text)}\n`);
}

function say(line: string): void {
  process.stdout.write(`${line.split('\t').map(printable).join('\t')}\n`);
}
