import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import { messageOf } from '../../lib/errors.ts';
import { replaceFile } from '../../lib/replace-file.ts';
import type { Problem } from '../../plan/problems.ts';
import type { Input } from '../../sources/watch.ts';
import { RecordChanges } from './changes.ts';
import type { Cluster } from './cluster.ts';
import type { Context } from './context.ts';
import type { ReconcileResult, Reconciler } from './loop.ts';
import type { Planner } from './planner.ts';
import type { Reporter } from './reporter.ts';

const RETRY_MS = 1_000;

/** Undefined where there is no file that we can read. Whatever the cause, the fix is to write it. */
export function readHostsFile(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch(() => undefined);
}

/** Keeps the records in a local file. Every replica does, so DNS waits for no election. */
export class HostsFile implements Reconciler {
  readonly name = 'hosts-file';
  readonly target = 'hosts-file';
  readonly inputs: readonly Input[];
  readonly #context: Context;
  readonly #path: string;
  readonly #cluster: Cluster;
  readonly #planner: Planner;
  readonly #reporter: Reporter;
  readonly #changes = new RecordChanges();
  #written = false;

  constructor(context: Context, path: string, cluster: Cluster, planner: Planner, reporter: Reporter) {
    this.inputs = cluster.recordInputs;
    this.#context = context;
    this.#path = path;
    this.#cluster = cluster;
    this.#planner = planner;
    this.#reporter = reporter;
  }

  /** Whether the file has held the planned records at any time since the start. */
  get written(): boolean {
    return this.#written;
  }

  async reconcile(): Promise<ReconcileResult> {
    const before = await readHostsFile(this.#path);
    const plan = this.#planner.current();
    const { text } = plan;
    try {
      if (text !== before) await replaceFile(this.#path, text);
    } catch (error) {
      this.#report([this.#unwritable(error)]);
      return { result: 'blocked', requeueAfterMs: RETRY_MS };
    }
    this.#written = true;
    this.#report([]);
    if (text === before) return { result: 'unchanged' };
    this.#context.log.info(this.#changes.describe(before, plan), 'hosts file written');
    return { result: 'written' };
  }

  #unwritable(error: unknown): Problem {
    const cause = `The hosts file on ${hostname()} cannot be written: ${messageOf(error)}.`;
    const fix = 'Put --hosts-file on a writable volume with free space.';
    return { reason: 'hosts_file_unwritable', subject: this.#path, cause, fix };
  }

  /** The disk is this replica's own, so a standby sends the Event too. */
  #report(problems: readonly Problem[]): void {
    const { namespace, recordsConfigmap: name } = this.#context.settings;
    const { apiVersion, kind } = CONFIG_MAPS;
    const uid = this.#cluster.output.only?.value.uid;
    this.#reporter.report(this.name, problems, { apiVersion, kind, namespace, name, uid });
  }
}
