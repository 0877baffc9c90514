import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { messageOf, UserError } from '../../lib/errors.ts';
import { replaceFile } from '../../lib/replace-file.ts';
import { quote } from '../../lib/text.ts';
import type { Problem } from '../../plan/problems.ts';
import { diffRecords, formatHosts, sameRecords } from '../../plan/records/hosts.ts';
import { parseNeededNames } from '../../plan/records/needed-names.ts';
import { applyNewFlags, flagsText } from '../../plan/records/new-flags.ts';
import type { RecordsPlan } from '../../plan/records/records.ts';
import type { NeededName } from '../../plan/snapshot.ts';
import type { Input } from '../../sources/watch.ts';
import type { Caches } from '../caches.ts';
import type { Context } from '../context.ts';
import type { ReconcileResult, Reconciler } from '../loop/loop.ts';
import type { Planner } from '../planner.ts';
import { describeChanges, reportRecordChanges } from '../status/record-changes.ts';
import type { Reporter } from '../status/reporter.ts';
import { contentOf, type FileContent, readHostsFile } from './hosts-file-content.ts';

const RETRY_MS = 1_000;

/** Keeps the records in a local file. Every replica does, so DNS waits for no election. */
export class HostsFile implements Reconciler {
  readonly name = 'hosts-file';
  readonly target = 'hosts-file';
  /** The chart's CoreDNS looks at the file no more often than this. */
  readonly cooldownMs = 50;
  readonly inputs: readonly Input[];
  /** Whether the file has held the planned records at any time since the start. */
  written = false;
  readonly #context: Context;
  readonly #path: string;
  readonly #flagsPath: string;
  readonly #caches: Caches;
  readonly #planner: Planner;
  readonly #reporter: Reporter;
  #content: FileContent | undefined;
  /** The text at `#flagsPath`. */
  #flags = '';
  #adopted = false;

  constructor(context: Context, path: string, caches: Caches, planner: Planner, reporter: Reporter) {
    this.inputs = caches.recordInputs;
    this.#context = context;
    this.#path = path;
    this.#flagsPath = join(dirname(path), `.${basename(path)}.flags`);
    this.#caches = caches;
    this.#planner = planner;
    this.#reporter = reporter;
  }

  /** Applies new flags to what an earlier process left, since a record in it may be what keeps kube-apiserver down. */
  async start(): Promise<void> {
    const before = await this.#read().catch((error: unknown) => {
      throw new UserError(
        `--hosts-file ${quote(this.#path)} cannot be used: ${messageOf(error)}. Give the path of a file.`,
      );
    });
    this.#flags = await readFile(this.#flagsPath, 'utf8').catch(() => '');
    const needed = parseNeededNames(this.#flags);
    this.#planner.adoptNeededNames(needed);
    const records = applyNewFlags(before.records, this.#flags, this.#context.settings);
    try {
      if (!sameRecords(before.records, records)) {
        if (before.fault !== undefined) throw unreadable(before.fault);
        this.#planner.adopt(records);
        await this.#write(before, { records, text: formatHosts(records) });
      }
      if (before.fault === undefined) await this.#writeFlags(needed);
    } catch (error) {
      this.#report([this.#unwritable(error)]);
    }
  }

  async reconcile(): Promise<ReconcileResult> {
    const { settings, metrics } = this.#context;
    // In this mode no other writer reports on the records.
    const alone = settings.hostsFileOnly;
    const planProblems = (): readonly Problem[] => (alone ? this.#planner.current().problems : []);
    try {
      const before = await this.#read();
      const plan = this.#planner.current();
      const lacksKeptRecords = !this.#adopted && plan.leftOut.some(({ reason }) => reason === 'no_tunnel_address');
      if (before.fault !== undefined && lacksKeptRecords) throw unreadable(before.fault);
      const result = await this.#write(before, plan);
      this.written = true;
      if (alone && result === 'written')
        reportRecordChanges(this.#context.log, undefined, { ...before, tunnelAddresses: [] }, plan);
      await this.#writeFlags(plan.needed);
      this.#report(planProblems());
      if (alone && this.inputs.every((input) => input.current)) metrics.lastSync.setToCurrentTime();
      return { result };
    } catch (error) {
      this.#report([...planProblems(), this.#unwritable(error)]);
      return { result: 'blocked', requeueAfterMs: RETRY_MS };
    }
  }

  async #read(): Promise<FileContent> {
    this.#content = await readHostsFile(this.#path, this.#content);
    if (!this.#adopted && this.#content.fault === undefined) {
      this.#planner.adopt(this.#content.records);
      this.#adopted = true;
    }
    return this.#content;
  }

  async #write(before: FileContent, wanted: Pick<RecordsPlan, 'records' | 'text'>): Promise<'written' | 'unchanged'> {
    const { records, text } = wanted;
    if (before.records === records) return 'unchanged';
    if (before.bytes === text.length && sameRecords(before.records, records)) {
      this.#content = { ...before, records };
      return 'unchanged';
    }
    // A host resolver starts from this file after a power cut.
    const durable = this.#context.settings.hostsFileOnly;
    this.#content = contentOf(await replaceFile(this.#path, text, { durable }), records);
    this.#adopted = true;
    this.#context.log.info(
      { names: records.size, ...describeChanges(diffRecords(before.records, records)) },
      'hosts file written',
    );
    return 'written';
  }

  async #writeFlags(needed: readonly NeededName[]): Promise<void> {
    const { settings } = this.#context;
    const flags = flagsText(settings, needed);
    if (flags !== this.#flags) await replaceFile(this.#flagsPath, flags, { durable: settings.hostsFileOnly });
    this.#flags = flags;
  }

  #unwritable(error: unknown): Problem {
    const cause = `The hosts file on ${hostname()} cannot be written: ${messageOf(error)}.`;
    const fix = 'Make --hosts-file a regular file that we may read, on a writable volume with free space.';
    return { reason: 'hosts_file_unwritable', subject: this.#path, cause, fix };
  }

  /** The disk is this replica's own, so a standby sends the Event too. */
  #report(problems: readonly Problem[]): void {
    this.#reporter.report(this.name, problems, this.#caches.outputReference());
  }
}

function unreadable(fault: string): Error {
  return new Error(`it may hold records that we have nowhere else, and it cannot be read (${fault})`);
}
