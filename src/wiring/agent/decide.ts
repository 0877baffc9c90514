// What the agent does next, from the host's files, its own memory and the cluster. No I/O.
import type { HostReport, WiringMode, WiringStatus } from '../../inspect/apiserver/wiring-state.ts';
import type { Cause } from '../apiserver/causes.ts';
import type { Change, Verdict } from '../apiserver/check/check.ts';
import type { Outcome } from '../apiserver/transaction/transaction.ts';
import type { LockState } from './lock.ts';
import type { Memory } from './memory.ts';

const MAX_RESTARTS = 3;
/** A change that lasted this long ends a series of restarts. */
const LASTING_MS = 7 * 24 * 3_600_000;
/** These refusals end by themselves, as on a first install. */
const TEMPORARY: readonly Cause['id'][] = ['nameserver_silent', 'cluster_unreadable'];

/** The times are in milliseconds since 1970. */
export interface HostFacts {
  /** When another program last changed the static pods. */
  readonly changedAt: number;
  /** When the host's nameservers last changed. 0 until it is wired, since only a second restart is worth a wait. */
  readonly resolverChangedAt: number;
  /** These two are kube-apiserver's. */
  readonly image: string | undefined;
  readonly port: number | undefined;
}

/** A control-plane host. Ours is among them, without its report. */
export interface Server {
  readonly node: string;
  readonly ready: boolean;
  readonly report?: HostReport;
}

export interface Situation {
  readonly mode: WiringMode;
  readonly retry: number;
  readonly quietPeriod: number;
  readonly time: number;
  readonly verdict: Verdict;
  readonly host: HostFacts;
  readonly memory: Memory;
  /** Why the last change could not be written, if it could not. */
  readonly writeError?: { readonly id: string; readonly message: string; readonly retryAt: number };
  readonly installing: boolean;
  readonly servers: readonly Server[];
  readonly lock: LockState;
}

export type Decision =
  | { readonly step: 'rest'; readonly status: WiringStatus }
  /** Everything is checked once more while we hold the lock. */
  | { readonly step: 'lock' }
  | { readonly step: 'write'; readonly status: WiringStatus; readonly change: Change };

const GOALS: Readonly<Record<WiringMode, WiringStatus>> = {
  auto: { state: 'wired', reason: '', message: 'kube-apiserver is wired.' },
  undo: { state: 'unwired', reason: '', message: 'kube-apiserver has none of our changes.' },
};

export function decide(situation: Situation): Decision {
  const { verdict, mode, lock, writeError, time } = situation;
  const rest = (status: WiringStatus): Decision => ({ step: 'rest', status });
  if (verdict.status === 'unchanged') return rest(GOALS[mode]);
  if (verdict.status === 'refused') return rest(waitForOtherTools(situation) ?? refusal(verdict.causes));

  const { change } = verdict;
  const blocker = whyGivenUp(situation, change) ?? waitForOtherTools(situation) ?? waitForOtherHosts(situation);
  // The error stays in the report until a write works, or no alert would see it last.
  const failed = writeError?.id === change.id ? writeError : undefined;
  const status = failed ? hostError(failed.message) : (blocker ?? waiting('restarting', 'The change is being made.'));
  if (blocker || (failed && time < failed.retryAt)) return rest(status);
  return lock === 'free' ? { step: 'lock' } : { step: 'write', change, status };
}

export function hostError(message: string): WiringStatus {
  return { state: 'refused', reason: 'host_error', message };
}

/** Whether the other hosts must stop. They go on once this one has reached the goal, by whatever means. */
export function halts({ verdict, memory, mode }: Situation): boolean {
  return verdict.status !== 'unchanged' && memory.failed.some((failed) => failed.halts && failed.mode === mode);
}

export function beforeRestart(situation: Situation, { id }: Change): Memory {
  const { memory, mode, time } = situation;
  const rounds = { goal: goalOf(situation), count: restartsSoFar(situation) + 1, at: time };
  return { ...memory, rounds, failed: [...memory.failed, { id, mode, reason: 'aborted', halts: true }] };
}

export function afterRestart(memory: Memory, id: string, outcome: Outcome): Memory {
  const others = memory.failed.filter((failed) => failed.id !== id);
  if (outcome.status === 'written') return { ...memory, failed: others.map((failed) => ({ ...failed, halts: false })) };
  if (outcome.status !== 'restored') return { ...memory, failed: others };
  const reason = outcome.failure;
  return { ...memory, failed: memory.failed.map((failed) => (failed.id === id ? { ...failed, reason } : failed)) };
}

function whyGivenUp(situation: Situation, change: Change): WiringStatus | undefined {
  const { failed, retry } = situation.memory;
  const askAgain = `Once the cause is gone, set apiserver.retry to ${retry + 1}.`;
  const reason = failed.find(({ id }) => id === change.id)?.reason;
  if (reason) {
    const message = `kube-apiserver did not come back with the change (${reason}), so the old files are back. ${askAgain}`;
    return { state: 'restored', reason, message };
  }
  if (!change.restarts || restartsSoFar(situation) < MAX_RESTARTS) return undefined;
  const message =
    `kube-apiserver was restarted ${MAX_RESTARTS} times, and needs the change again. ` +
    `Something keeps rewriting its manifest or the host's nameservers. ${askAgain}`;
  return { state: 'refused', reason: 'contested', message };
}

/** An upgrade changes the image, and so is not mistaken for a tool that undoes us. */
function goalOf({ mode, host }: Situation): string {
  return `${mode} ${host.image}`;
}

function restartsSoFar(situation: Situation): number {
  const { rounds } = situation.memory;
  const { changedAt, resolverChangedAt } = situation.host;
  if (rounds?.goal !== goalOf(situation)) return 0;
  return Math.max(changedAt, resolverChangedAt) - rounds.at < LASTING_MS ? rounds.count : 0;
}

/** Helm would lose its API server, and kubeadm would take our restart for its own. */
function waitForOtherTools({ installing, host, mode, time, quietPeriod }: Situation): WiringStatus | undefined {
  if (installing) return waiting('installing', 'Waiting for the install or upgrade of the chart to end.');
  const changedAt = Math.max(host.changedAt, mode === 'auto' ? host.resolverChangedAt : 0);
  if (time - changedAt >= quietPeriod) return undefined;
  const end = new Date(changedAt + quietPeriod).toISOString();
  const cause = "The host's static pods or nameservers have changed, so an upgrade may be running.";
  return waiting('quiet_period', `${cause} apiserver.quietPeriod ends at ${end}.`);
}

function waitForOtherHosts({ servers, mode, retry, time, quietPeriod, lock }: Situation): WiringStatus | undefined {
  const failed = servers.find(({ report }) => report?.halts && report.mode === mode && report.retry >= retry);
  if (failed) return waiting('halted', `The change has failed on ${failed.node}, so no other host makes it.`);
  if (typeof lock === 'object') return waiting('locked', `It is the turn of ${lock.holder}.`);
  const busy = servers.find(({ report }) => report && time - report.changedAt < quietPeriod);
  if (busy)
    return waiting('quiet_period', `The static pods of ${busy.node} have changed within apiserver.quietPeriod.`);
  const down = servers.find(({ ready }) => !ready);
  return down && waiting('apiserver_not_ready', `The kube-apiserver of ${down.node} does not pass /readyz.`);
}

function refusal(causes: readonly Cause[]): WiringStatus {
  const reason = causes[0]?.id ?? 'host_error';
  const inChart = reason === 'kubelet_ca' ? ' In the chart, that flag is apiserver.kubeletCa.' : '';
  const message = causes.map((cause) => cause.message.replace(/\s+/g, ' ')).join(' ') + inChart;
  return { state: TEMPORARY.includes(reason) ? 'waiting' : 'refused', reason, message };
}

function waiting(reason: string, message: string): WiringStatus {
  return { state: 'waiting', reason, message };
}
