import { EventRecorder } from '../kube/events.ts';
import type { Problem } from '../plan/problems.ts';
import { syncsPorts } from '../plan/settings.ts';
import { untilSynced } from '../sources/watch.ts';
import { FailureLog } from '../telemetry/log.ts';
import type { Probes } from '../telemetry/server.ts';
import { type Caches, watchSources } from './caches.ts';
import type { Context } from './context.ts';
import { Leadership } from './loop/leadership.ts';
import { Loop, type Reconciler } from './loop/loop.ts';
import { resyncForever } from './loop/resync.ts';
import { Planner } from './planner.ts';
import { monitorOutages } from './status/outage-monitor.ts';
import { Reporter } from './status/reporter.ts';
import { reportStaleInputs } from './status/stale-inputs.ts';
import { reportWiring } from './status/wiring.ts';
import { HostsFile } from './writers/hosts-file.ts';
import { ObjectWriter } from './writers/object-writer.ts';
import { PodRefresher } from './writers/pod-refresher.ts';
import { managedPorts } from './writers/ports.ts';
import { managedRecords } from './writers/records.ts';

export interface Controller extends Probes {
  /** Runs until the context's signal aborts. */
  readonly run: () => Promise<void>;
}

/** Wires the caches to the writers. Each writer has a loop of its own, so that none holds up another. */
export async function createController(context: Context): Promise<Controller> {
  const { settings, client, log, signal } = context;
  const { hostsFile: path, hostsFileOnly } = settings;

  const caches = watchSources(context);
  const planner = new Planner(context, caches);
  const events = hostsFileOnly ? undefined : new EventRecorder(client, new FailureLog(log, 'Events are sent again'));
  const reporter = new Reporter(context, events);
  const reportElection = (problems: readonly Problem[]): void =>
    // In an outage, `input_stale` says it all.
    reporter.report('election', caches.recordInputs.every((input) => input.current) ? problems : [], undefined);
  const leadership = hostsFileOnly ? undefined : new Leadership(context, reportElection);

  const hostsFile = path === undefined ? undefined : new HostsFile(context, path, caches, planner, reporter);
  await hostsFile?.start();
  const writers = leadership ? clusterWriters(context, caches, planner, leadership, reporter, events) : [];
  const reconcilers = hostsFile ? [...writers, hostsFile] : writers;
  const loops = reconcilers.map((reconciler) => new Loop(context, reconciler, reporter));
  const inputs = [...new Set(reconcilers.flatMap((reconciler) => reconciler.inputs))];
  const outages = hostsFileOnly ? undefined : monitorOutages(context, caches, planner);

  const wakeAll = (): void => {
    for (const loop of loops) loop.wake();
  };
  leadership?.onChange(wakeAll);

  /** A replica that cannot read the cluster must not take the Lease from one that can. */
  async function competeOnceSynced(): Promise<void> {
    if (!(await untilSynced(caches.recordInputs, signal))) return;
    log.info({ nodes: caches.nodes.entries.size }, 'synced');
    await leadership?.run();
  }

  return {
    async run(): Promise<void> {
      await leadership?.readLeaseEarly();
      await Promise.all([
        ...[...inputs, ...(outages?.inputs ?? [])].flatMap((input) => [
          input.run(),
          resyncForever(context, input, wakeAll),
        ]),
        ...loops.map((loop) => loop.run()),
        events?.run(signal),
        competeOnceSynced(),
        reportWiring(context, caches, () => leadership?.term && events),
        reportStaleInputs(inputs, signal, (stale) => {
          const problems = [...stale, ...(outages?.problems() ?? [])];
          reporter.report('inputs', problems, leadership?.term && caches.outputReference());
        }),
      ]);
      await leadership?.release();
    },
    whyUnready(): string | undefined {
      const waiting = caches.recordInputs.find((input) => !input.synced);
      if (waiting) return `the cache of ${waiting.subject} has not synced`;
      if (hostsFile?.written === false) return 'the hosts file has not been written';
      // No Service depends on such a pod, and its readiness is all that can be seen of it from outside.
      const [stale] = hostsFileOnly ? [...reporter.open('input_stale'), ...reporter.open('hosts_file_unwritable')] : [];
      return stale && `the hosts file may be stale: ${stale.reason}`;
    },
    whyUnhealthy(): string | undefined {
      const stuck = loops.find((loop) => loop.stuck);
      return stuck && `the ${stuck.reconciler.name} loop is stuck`;
    },
  };
}

function clusterWriters(
  context: Context,
  caches: Caches,
  planner: Planner,
  leadership: Leadership,
  reporter: Reporter,
  events: EventRecorder | undefined,
): Reconciler[] {
  const { settings } = context;
  return [
    new ObjectWriter(context, managedRecords(context, caches, planner, events), leadership, reporter),
    syncsPorts(settings) ? new ObjectWriter(context, managedPorts(context, caches), leadership, reporter) : undefined,
    settings.refreshPods && new PodRefresher(context, settings.refreshPods, caches, planner, leadership),
  ].filter((writer) => writer !== undefined);
}
