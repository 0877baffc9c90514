import type { Stats } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { messageOf, UserError } from '../../lib/errors.ts';
import { replaceFile } from '../../lib/replace-file.ts';
import { quote } from '../../lib/text.ts';
import type { Problem } from '../../plan/problems.ts';
import { parseHosts } from '../../plan/records/hosts.ts';
import type { RecordsPlan } from '../../plan/records/records.ts';
import type { Input } from '../../sources/watch.ts';
import type { Caches } from '../caches.ts';
import type { Context } from '../context.ts';
import type { ReconcileResult, Reconciler } from '../loop/loop.ts';
import type { Planner } from '../planner.ts';
import type { Reporter } from '../status/reporter.ts';
import { describeRecordChanges } from './changes.ts';

const RETRY_MS = 1_000;
/** A larger file is not read, only replaced. This holds about 200,000 names. */
const MAX_READ_BYTES = 8 * 1024 * 1024;

/** What an earlier process left in the file, or else nothing. */
export async function readLeftBehind(path: string): Promise<string> {
  const stats = await statHostsFile(path).catch((error: unknown) => {
    throw new UserError(`--hosts-file ${quote(path)} cannot be used: ${messageOf(error)}. Give the path of a file.`);
  });
  return (await readHostsFile(path, stats)) ?? '';
}

/** Keeps the records in a local file. Every replica does, so DNS waits for no election. */
export class HostsFile implements Reconciler {
  readonly name = 'hosts-file';
  readonly target = 'hosts-file';
  /** CoreDNS looks at the file no more often than this. */
  readonly cooldownMs = 50;
  readonly inputs: readonly Input[];
  readonly #context: Context;
  readonly #path: string;
  readonly #caches: Caches;
  readonly #planner: Planner;
  readonly #reporter: Reporter;
  /** The last plan that was in the file, and the version of the file then. */
  #last: { plan: RecordsPlan; version: string } | undefined;

  constructor(context: Context, path: string, caches: Caches, planner: Planner, reporter: Reporter) {
    this.inputs = caches.recordInputs;
    this.#context = context;
    this.#path = path;
    this.#caches = caches;
    this.#planner = planner;
    this.#reporter = reporter;
  }

  /** Whether the file has held the planned records at any time since the start. */
  get written(): boolean {
    return this.#last !== undefined;
  }

  async reconcile(): Promise<ReconcileResult> {
    const { settings, metrics } = this.#context;
    const plan = this.#planner.current();
    // In this mode no other writer reports on the records.
    const alone = settings.hostsFileOnly;
    const planProblems = alone ? plan.problems : [];
    try {
      const result = await this.#write(plan);
      this.#report(planProblems);
      if (alone && this.inputs.every((input) => input.current)) metrics.lastSync.setToCurrentTime();
      return { result };
    } catch (error) {
      this.#report([...planProblems, this.#unwritable(error)]);
      return { result: 'blocked', requeueAfterMs: RETRY_MS };
    }
  }

  async #write(plan: RecordsPlan): Promise<'written' | 'unchanged'> {
    const stats = await statHostsFile(this.#path);
    const untouched = this.#last?.version === versionOf(stats);
    const before = untouched ? this.#last?.plan.text : await readHostsFile(this.#path, stats);
    if (plan.text === before) {
      this.#last = { plan, version: versionOf(stats) };
      return 'unchanged';
    }
    this.#last = { plan, version: versionOf(await replaceFile(this.#path, plan.text)) };
    this.#context.log.info(describeRecordChanges(parseHosts(before ?? ''), plan.records), 'hosts file written');
    return 'written';
  }

  #unwritable(error: unknown): Problem {
    const cause = `The hosts file on ${hostname()} cannot be written: ${messageOf(error)}.`;
    const fix = 'Make --hosts-file a regular file on a writable volume with free space.';
    return { reason: 'hosts_file_unwritable', subject: this.#path, cause, fix };
  }

  /** The disk is this replica's own, so a standby sends the Event too. */
  #report(problems: readonly Problem[]): void {
    this.#reporter.report(this.name, problems, this.#caches.outputReference());
  }
}

/** Undefined where there is nothing yet. A FIFO would hang us, and a device or a folder is not ours to replace. */
async function statHostsFile(path: string): Promise<Stats | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (stats && !stats.isFile()) throw new Error('it is not a regular file');
  return stats;
}

/** Undefined where it cannot be read. Whatever the cause, the fix is to write it. */
async function readHostsFile(path: string, stats: Stats | undefined): Promise<string | undefined> {
  return stats && stats.size <= MAX_READ_BYTES ? readFile(path, 'utf8').catch(() => undefined) : undefined;
}

function versionOf(stats: Stats | undefined): string {
  return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
}
