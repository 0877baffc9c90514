// The agent of one control-plane host. At each poll it reads everything again, decides, and takes one step.
import { isDeepStrictEqual } from 'node:util';
import {
  type HostReport,
  type WiringMode,
  type WiringReports,
  wiringReports,
} from '../../inspect/apiserver/wiring-state.ts';
import type { KubeClient } from '../../kube/client.ts';
import { KubeError } from '../../kube/errors.ts';
import { CONFIG_MAPS, type ObjectRef } from '../../kube/resources.ts';
import { messageOf } from '../../lib/errors.ts';
import { now, sleep } from '../../lib/time.ts';
import { FailureLog, type Logger } from '../../telemetry/log.ts';
import { Refusal } from '../apiserver/causes.ts';
import { type Change, checkChange, type Verdict } from '../apiserver/check/check.ts';
import type { ChangeRequest } from '../apiserver/check/request.ts';
import { readPendingChange } from '../apiserver/transaction/journal.ts';
import { finishChange, type Outcome, type WriteResult, writeChange } from '../apiserver/transaction/transaction.ts';
import { afterRestart, beforeRestart, decide, halts, hostError, type Situation } from './decide.ts';
import { type HostFiles, manifestChangedAt, readHost, versionOf, watchForReplacement } from './host.ts';
import { Lock } from './lock.ts';
import { readMemory, saveMemory } from './memory.ts';
import { probeServers, readControlPlane } from './servers.ts';

/** The wait after our start, for a tool that has no hooks, and after a run of Helm, for its last write. */
const SETTLE_POLLS = 3;
/** A run of Helm that fails leaves its ConfigMap behind. */
const MAX_HELM_RUN_MS = 30 * 60_000;
/** A check lists every Node, so one that refuses is repeated less and less often. */
const MAX_POLLS_BETWEEN_CHECKS = 24;

/** Durations are in milliseconds. */
interface AgentSettings extends HostFiles, Pick<ChangeRequest, 'namespace' | 'clusterDomain' | 'kubeletCa'> {
  readonly wiring: WiringMode;
  readonly node: string;
  readonly nameserver: string;
  readonly wiringConfigmap: string;
  readonly retry: number;
  readonly quietPeriod: number;
  readonly timeout: number;
  readonly pollPeriod: number;
}

/** It holds until the host's files change. A refusal holds only for some polls. */
interface LastCheck {
  readonly filesVersion: string;
  readonly verdict: Verdict;
  readonly polls: number;
  readonly until: number;
}

export class Agent {
  readonly #settings: AgentSettings;
  readonly #client: KubeClient;
  readonly #log: Logger;
  /** Of the ConfigMap with the reports, and of the Lease. */
  readonly #ref: ObjectRef;
  readonly #lock: Lock;
  #lastCheck: LastCheck | undefined;
  #writeError: Situation['writeError'];
  #installSeenAt = now();

  constructor(settings: AgentSettings, client: KubeClient, log: Logger) {
    this.#settings = settings;
    this.#client = client;
    this.#log = log;
    this.#ref = { namespace: settings.namespace, name: settings.wiringConfigmap };
    // One timeout for the wait, one for the restore, and one to spare.
    this.#lock = new Lock(client, { ref: this.#ref, identity: settings.node, durationMs: 3 * settings.timeout });
  }

  /** `signal` never cuts a change short: while the only kube-apiserver is down, no other pod could start and restore it. */
  async run(signal: AbortSignal): Promise<void> {
    const { resolvConf, hostsFile, pollPeriod } = this.#settings;
    const failures = new FailureLog(this.#log, 'working again');
    const findReplaced = watchForReplacement([resolvConf, hostsFile]);
    for (; !signal.aborted; await sleep(pollPeriod, signal)) {
      const file = findReplaced();
      if (file) return this.#log.info({ file }, 'the host has replaced a file; ending, to get the new one');
      try {
        await this.#finishPendingChange();
        await this.#step(signal);
        failures.succeeded();
      } catch (error) {
        failures.failed(error);
        if (!(error instanceof KubeError)) await this.#reportError(error).catch(() => undefined);
      }
    }
  }

  async #step(signal: AbortSignal): Promise<void> {
    const { wiring: mode, node, retry, quietPeriod } = this.#settings;
    const verdict = await this.#check();
    if (verdict.status === 'unchanged') this.#writeError = undefined;
    // The lock comes before the reports, since its holder reports a failure before it lets go.
    const lock = await this.#lock.read();
    const reports = await this.#readReports();
    const installing = verdict.status !== 'unchanged' && (await this.#isInstalling(reports));
    const memory = await readMemory(this.#settings, retry);
    const host = readHost(this.#settings, memory.wroteAt);
    const servers =
      verdict.status === 'approved'
        ? await probeServers({ ...verdict.change.endpoint, node }, await readControlPlane(this.#client), reports)
        : [];

    const onHost = { time: Date.now(), verdict, host, memory, writeError: this.#writeError };
    const situation = { mode, retry, quietPeriod, ...onHost, installing, servers, lock };
    const decision = decide(situation);
    if (signal.aborted && decision.step !== 'rest') return;
    if (decision.step === 'lock') {
      this.#lastCheck = undefined;
      return this.#lock.take();
    }
    const facts = { retry: memory.retry, halts: halts(situation), changedAt: host.changedAt, port: host.port };
    await this.#report(reports, { version: 1, mode, ...decision.status, ...facts });
    await (decision.step === 'write' ? this.#write(situation, decision.change) : this.#lock.release());
  }

  async #check(): Promise<Verdict> {
    const { wiring, pollPeriod } = this.#settings;
    const filesVersion = versionOf(this.#settings);
    const last = this.#lastCheck?.filesVersion === filesVersion ? this.#lastCheck : undefined;
    if (last && (last.verdict.status !== 'refused' || now() < last.until)) return last.verdict;
    const choices = { undo: wiring === 'undo', force: false, dropNameserver: [] };
    const request = { ...this.#settings, ...choices, agentClient: this.#client };
    const note = (line: string): void =>
      this.#log[last ? 'debug' : line.startsWith('warning:') ? 'warn' : 'info'](line);
    const verdict = await checkChange(request, note).catch((error: unknown): Verdict => {
      if (!(error instanceof Refusal)) throw error;
      return { status: 'refused', causes: [error] };
    });
    const polls = Math.min(last ? 2 * last.polls : 1, MAX_POLLS_BETWEEN_CHECKS);
    this.#lastCheck = { filesVersion, verdict, polls, until: now() + polls * pollPeriod };
    return verdict;
  }

  /** The chart's hooks keep a ConfigMap in place while Helm runs. Another mode means that this pod is to be replaced. */
  async #isInstalling({ mode = this.#settings.wiring }: WiringReports): Promise<boolean> {
    const marker = await this.#client.get(CONFIG_MAPS, { ...this.#ref, name: `${this.#ref.name}-helm-run` });
    const ageMs = Date.now() - Date.parse(String(marker?.metadata?.creationTimestamp));
    if ((marker && ageMs < MAX_HELM_RUN_MS) || mode !== this.#settings.wiring) this.#installSeenAt = now();
    return now() - this.#installSeenAt < SETTLE_POLLS * this.#settings.pollPeriod;
  }

  async #write(situation: Situation, change: Change): Promise<void> {
    const { timeout: timeoutMs, pollPeriod } = this.#settings;
    // A process that is held up past this could outlast its lock, and so writes nothing.
    const signal = AbortSignal.timeout(timeoutMs / 2);
    await this.#lock.take();
    this.#lastCheck = undefined;
    let result: WriteResult;
    try {
      if (change.restarts) await saveMemory(this.#settings, beforeRestart(situation, change));
      result = await writeChange(change, { timeoutMs, signal });
    } catch (error) {
      const retryAt = Date.now() + MAX_POLLS_BETWEEN_CHECKS * pollPeriod;
      this.#writeError = { id: change.id, message: messageOf(error), retryAt };
      await saveMemory(this.#settings, situation.memory);
      throw error;
    }
    this.#writeError = undefined;
    this.#log.info({ restart: change.restarts }, 'wrote the change');
    await (result.status === 'pending' ? this.#finishPendingChange() : this.#recordOutcome(change.id, result));
  }

  /** Needs no API. */
  async #finishPendingChange(): Promise<void> {
    const pending = await readPendingChange(this.#settings);
    if (!pending) return;
    this.#log.info({ backup: pending.backup }, 'waiting for kube-apiserver');
    const onOutcome = (outcome: Outcome): Promise<void> => this.#recordOutcome(pending.id, outcome);
    const outcome = await finishChange(pending, { timeoutMs: this.#settings.timeout, onOutcome });
    this.#log.info(outcome, 'the wait has ended');
  }

  async #recordOutcome(id: string, outcome: Outcome): Promise<void> {
    const memory = await readMemory(this.#settings, 0);
    // A change that is not listed was made by hand, or its outcome is recorded already.
    if (!memory.failed.some((failed) => failed.id === id)) return;
    const wroteAt = outcome.status === 'superseded' ? undefined : manifestChangedAt(this.#settings.manifest);
    await saveMemory(this.#settings, { ...afterRestart(memory, id, outcome), wroteAt });
  }

  async #readReports(): Promise<WiringReports> {
    return wiringReports((await this.#client.get(CONFIG_MAPS, this.#ref)) ?? {});
  }

  /** Also removes the reports of hosts that have left. */
  async #report({ byNode }: WiringReports, report: HostReport): Promise<void> {
    const { node } = this.#settings;
    const text = JSON.stringify(report);
    if (isDeepStrictEqual(byNode[node], JSON.parse(text))) return;
    const controlPlane = await readControlPlane(this.#client);
    const gone = Object.keys(byNode).filter((name) => !controlPlane.has(name));
    const data = { ...Object.fromEntries(gone.map((name) => [name, null])), [node]: text };
    await this.#client.patch(CONFIG_MAPS, this.#ref, { data });
    this.#log.info({ state: report.state, reason: report.reason }, report.message);
  }

  /** What the other hosts rely on stays as it was last reported. */
  async #reportError(error: unknown): Promise<void> {
    const { node, wiring: mode, retry } = this.#settings;
    const reports = await this.#readReports();
    const last = { version: 1, retry, halts: false, changedAt: 0, ...reports.byNode[node] } as const;
    await this.#report(reports, { ...last, mode, ...hostError(messageOf(error)) });
  }
}
