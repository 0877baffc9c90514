// What a resync costs when it finds nothing, beside the full list of a start.
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from '../support/statistics.ts';
import { until } from '../support/wait.ts';
import { untilComplete } from './steps.ts';
import { cpuSeconds, type Subject } from './subject.ts';
import type { World } from './world.ts';

const PERIOD_SECONDS = 10;
const PERIODS = 4;
const IDLE_SECONDS = 10;
/** In half a second, renewals of the Lease read less than this, and any page of Nodes more. */
const QUIET_BYTES = 10_000;

export const resyncsOf = (subject: Subject) =>
  subject.metric(/^tunnel_dns_watch_restarts_total\{resource="nodes",reason="relisted"/);

/** Starts a controller, and says what its first list has cost. */
async function startAndList(world: World, periodSeconds?: number) {
  const subject = await world.start(periodSeconds);
  const counters = async () => ({
    resyncs: await resyncsOf(subject),
    seconds: performance.now() / 1_000,
    bytes: subject.bytesRead(),
    cpu: subject.cpuSeconds(),
    serverCpu: cpuSeconds(world.apiServer()),
  });
  async function betweenLists() {
    const quiet = async () => {
      const before = subject.bytesRead();
      await sleep(500);
      return subject.bytesRead() - before < QUIET_BYTES;
    };
    await until('a pause between two lists', quiet);
    return counters();
  }
  async function costOf(work: () => Promise<unknown>, start = betweenLists) {
    const before = await start();
    await work();
    const after = await betweenLists();
    return (name: keyof typeof before) => after[name] - before[name];
  }

  // Once its metrics answer, the program has loaded.
  const loaded = () => until('the metrics', counters);
  return { list: await costOf(() => untilComplete(world, subject), loaded), costOf };
}

export async function resync(world: World) {
  const withResyncs = await startAndList(world, PERIOD_SECONDS);
  const resyncing = await withResyncs.costOf(() => sleep(PERIODS * PERIOD_SECONDS * 1_000));
  await world.reset();

  // Renewals of the Lease go on with or without resyncs. This is measured after the start's garbage has been collected,
  // and before the first watch ends.
  const without = await startAndList(world);
  await sleep(IDLE_SECONDS * 1_000);
  const idle = await without.costOf(() => sleep(IDLE_SECONDS * 1_000));
  await world.reset();

  const lists = [withResyncs.list, without.list, (await startAndList(world)).list];
  const full = (name) => median(lists.map((list) => list(name)));
  const idling = (name) => ((idle(name) / idle('seconds')) * resyncing('seconds')) / resyncing('resyncs');
  const each = (name) => resyncing(name) / resyncing('resyncs') - idling(name);
  return {
    'A full list, median of 3: read (MB)': full('bytes') / 1e6,
    'A full list, median of 3: CPU (ms)': 1_000 * full('cpu'),
    'A full list, median of 3: CPU of kube-apiserver (ms)': 1_000 * full('serverCpu'),
    'A resync that finds nothing: read (MB)': each('bytes') / 1e6,
    'A resync that finds nothing: CPU (ms)': 1_000 * each('cpu'),
    'A resync that finds nothing: CPU of kube-apiserver (ms)': 1_000 * each('serverCpu'),
    'Idle between two resyncs, not counted: CPU (ms)': 1_000 * idling('cpu'),
    'A resync that finds nothing: bytes, % of a full list': (100 * each('bytes')) / full('bytes'),
    'A resync that finds nothing: CPU, % of a full list': (100 * each('cpu')) / full('cpu'),
  };
}
