import { isDeepStrictEqual } from 'node:util';
import { CorefileError } from '../../inspect/coredns/corefile.ts';
import type { KubeconfigChoice } from '../../kube/auth/kubeconfig.ts';
import { connect } from '../../kube/client.ts';
import { UserError } from '../../lib/errors.ts';
import { print } from '../../lib/output.ts';
import { PRODUCT } from '../../lib/product.ts';
import { printable } from '../../lib/text.ts';
import { PROFILES } from '../../plan/profiles.ts';
import { abortOnSignal } from '../interrupt.ts';
import { applyUndo, applyWiring, requireHealthy } from './apply.ts';
import { diffOf, manualSteps, planUndo, planWiring, readRecords, type SetupPlan } from './changes.ts';
import { type ClusterDns, findClusterDns, type WorkloadChoice } from './cluster-dns.ts';
import type { Job } from './rollout.ts';
import { rolloutBlocker } from './rollout-state.ts';
import { bypassWarnings, risks } from './warnings.ts';

interface CoreDnsSetup extends KubeconfigChoice, WorkloadChoice {
  readonly profile: keyof typeof PROFILES;
  readonly recordsConfigmap: string | undefined;
  readonly recordsKey: string | undefined;
  readonly dryRun: boolean;
  readonly timeout: number;
}

export async function setUpCoreDns(settings: CoreDnsSetup): Promise<void> {
  const dns = await findClusterDns(connect(settings), settings);
  return settings.undo ? undo(dns, settings) : wire(dns, settings);
}

async function wire(dns: ClusterDns, settings: CoreDnsSetup): Promise<void> {
  const profile = PROFILES[settings.profile];
  const { recordsConfigmap = profile.recordsConfigmap, recordsKey = profile.recordsKey } = settings;
  const records = await readRecords(dns, recordsConfigmap, recordsKey);
  const byHand = `\n\n${manualSteps(records)}`;
  const plan = await planWiring(dns, records).catch((error: unknown) => refuse(dns, error, byHand));
  const bypasses = await bypassWarnings(dns, plan, records);
  if (isDeepStrictEqual(plan.before, plan.after)) {
    bypasses.forEach(warn);
    if (plan.before.parts.restartedAt && !settings.dryRun) await checkEarlierRun(dns, settings);
    return say(`Nothing to change: ${dns.title} already serves the records.`);
  }
  const blocker = await checkPods(dns);
  if (blocker) refuse(dns, new UserError(blocker), byHand);
  [...risks(dns, records), ...bypasses].forEach(warn);
  if (settings.dryRun) return sayDiff(dns, plan);

  await applyWiring(jobFor(dns, settings), plan);
  say(`Done: ${dns.title} serves the records${bypasses.length > 0 ? ', but see the warnings above' : ''}.`);
  const { selector } = dns.workload;
  say(`Changes take about a minute to reach it, unless the controller runs with --refresh-pods '${selector}'.`);
}

async function undo(dns: ClusterDns, settings: CoreDnsSetup): Promise<void> {
  const plan = await planUndo(dns).catch((error: unknown) => refuse(dns, error));
  if (isDeepStrictEqual(plan.before, plan.after)) return say(`Nothing to undo in ${dns.title}.`);
  const blocker = await checkPods(dns);
  if (blocker) warn(`the pods keep running as they are, because ${blocker}.`);
  if (settings.dryRun) return sayDiff(dns, plan);

  await applyUndo(jobFor(dns, settings), plan, blocker === undefined);
  say(`Done: ${dns.title} no longer serves the records.`);
}

/** That run may have been killed before its rollout ended. Nothing is reverted, since the fault may have another cause. */
async function checkEarlierRun(dns: ClusterDns, settings: CoreDnsSetup): Promise<void> {
  const blocker = await checkPods(dns);
  if (blocker) return warn(`the pods were not checked, because ${blocker}.`);
  const advice = ` It is set up already. If that is the cause, run "${PRODUCT} setup coredns --undo".`;
  await requireHealthy(jobFor(dns, settings), advice);
}

function jobFor(dns: ClusterDns, { timeout }: CoreDnsSetup): Job {
  return { dns, timeoutMs: timeout, signal: abortOnSignal(), say };
}

/** Returns why no rollout would finish. Otherwise warns of the pods that it will leave out. */
async function checkPods(dns: ClusterDns): Promise<string | undefined> {
  const offline = (await dns.pods()).filter((pod) => pod.offline).length;
  const blocker = rolloutBlocker(dns.initial, offline);
  if (offline > 0 && !blocker) {
    warn(`${offline} pods are on nodes that are not ready, and are updated when those nodes return.`);
  }
  return blocker;
}

function refuse({ title }: ClusterDns, error: unknown, advice = ''): never {
  if (!(error instanceof CorefileError || error instanceof UserError)) throw error;
  const where = error instanceof CorefileError ? 'in its Corefile, ' : '';
  throw new UserError(`${title} was not changed: ${where}${printable(error.message)}.${advice}`);
}

function sayDiff(dns: ClusterDns, plan: SetupPlan): void {
  diffOf(dns, plan).trimEnd().split(/\r?\n/).forEach(say);
}

function warn(text: string): void {
  process.stderr.write(`warning: ${printable(text)}\n`);
}

function say(line: string): void {
  print(`${line.split('\t').map(printable).join('\t')}\n`);
}
