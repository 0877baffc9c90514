import { EventRecorder } from '../../kube/events.ts';
import { Trigger } from '../../lib/trigger.ts';
import { syncsPorts } from '../../plan/settings.ts';
import { FailureLog } from '../../telemetry/log.ts';
import type { Probes } from '../../telemetry/server.ts';
import { watchCluster } from './cluster.ts';
import type { Context } from './context.ts';
import { HostsFile, readHostsFile } from './hosts-file.ts';
import { Leadership } from './leadership.ts';
import { Loop } from './loop.ts';
import { ObjectWriter } from './object-writer.ts';
import { Planner } from './planner.ts';
import { PodRefresher } from './pod-refresher.ts';
import { managedPorts } from './ports.ts';
import { managedRecords } from './records.ts';
import { Reporter } from './reporter.ts';
import { resyncForever } from './resync.ts';

export interface Controller extends Probes {
  /** Runs until the context's signal aborts. */
  readonly run: () => Promise<void>;
}

/** Wires the caches to the writers. Each writer has a loop of its own, so that none holds up another. */
export async function createController(context: Context): Promise<Controller> {
  const { settings, client, log, signal } = context;
  const { hostsFile: path, refreshPods } = settings;

  const cluster = watchCluster(context);
  const leftBehind = path === undefined ? undefined : await readHostsFile(path);
  const planner = new Planner(cluster, settings, leftBehind ?? '');
  const leadership = new Leadership(context);
  const events = new EventRecorder(client, new FailureLog(log, 'Events are sent again'));
  const reporter = new Reporter(context, events);

  const hostsFile = path === undefined ? undefined : new HostsFile(context, path, cluster, planner, reporter);
  const reconcilers = [
    new ObjectWriter(context, managedRecords(context, cluster, planner), leadership, reporter),
    syncsPorts(settings) ? new ObjectWriter(context, managedPorts(context, cluster), leadership, reporter) : undefined,
    refreshPods && new PodRefresher(context, refreshPods, cluster, planner, leadership),
    hostsFile,
  ].filter((reconciler) => reconciler !== undefined);
  const loops = reconcilers.map((reconciler) => new Loop(context, reconciler));
  const inputs = [...new Set(reconcilers.flatMap((reconciler) => reconciler.inputs))];

  const wakeAll = (): void => {
    for (const loop of loops) loop.wake();
  };
  const synced = (): boolean => cluster.recordInputs.every((input) => input.synced);
  for (const loop of loops) leadership.onChange(() => loop.wakeForNewRole());

  /** A replica that cannot read the cluster must not take the Lease from one that can. */
  async function competeOnceSynced(): Promise<void> {
    const progress = new Trigger();
    for (const input of cluster.recordInputs) input.onChange(() => progress.fire());
    while (!synced() && !signal.aborted) await progress.wait(signal);
    if (signal.aborted) return;
    log.info({ nodes: cluster.nodes.entries.size }, 'synced');
    await leadership.run();
  }

  return {
    async run(): Promise<void> {
      await leadership.readLeaseEarly();
      await Promise.all([
        ...inputs.flatMap((input) => [input.run(), resyncForever(context, input, wakeAll)]),
        ...loops.map((loop) => loop.run()),
        events.run(signal),
        competeOnceSynced(),
      ]);
      await leadership.release();
    },
    whyUnready(): string | undefined {
      if (!synced()) return 'the caches have not synced';
      return hostsFile?.written === false ? 'the hosts file has not been written' : undefined;
    },
    whyUnhealthy(): string | undefined {
      const stuck = loops.find((loop) => loop.stuck);
      return stuck && `the ${stuck.reconciler.name} loop is stuck`;
    },
  };
}
