// What a resync costs when it finds nothing, beside the full list of a start.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/wait.ts';
import { untilComplete } from './steps.ts';
import { cpuSeconds, type Subject } from './subject.ts';
import type { World } from './world.ts';

const PERIOD_SECONDS = 10;
const PERIODS = 4;
/** In half a second, renewals of the Lease read less than this, and any page of Nodes more. */
const QUIET_BYTES = 10_000;

export const resyncsOf = (subject: Subject) =>
  subject.metric(/^tunnel_dns_watch_restarts_total\{resource="nodes",reason="relisted"/);

export async function resync(world: World) {
  const subject = await world.start(PERIOD_SECONDS);
  const counters = async () => ({
    resyncs: await resyncsOf(subject),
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

  // Once its metrics answer, the program has loaded.
  const loaded = await until('the metrics', counters);
  await untilComplete(world, subject);
  const listed = await betweenLists();
  await sleep(PERIODS * PERIOD_SECONDS * 1_000);
  const resynced = await betweenLists();

  const full = (name: string) => listed[name] - loaded[name];
  const each = (name: string) => (resynced[name] - listed[name]) / (resynced.resyncs - listed.resyncs);
  return {
    'A full list: read (MB)': full('bytes') / 1e6,
    'A full list: CPU (ms)': 1_000 * full('cpu'),
    'A full list: CPU of kube-apiserver (ms)': 1_000 * full('serverCpu'),
    'A resync that finds nothing: read (MB)': each('bytes') / 1e6,
    'A resync that finds nothing: CPU (ms)': 1_000 * each('cpu'),
    'A resync that finds nothing: CPU of kube-apiserver (ms)': 1_000 * each('serverCpu'),
    'A resync that finds nothing: bytes, % of a full list': (100 * each('bytes')) / full('bytes'),
    'A resync that finds nothing: CPU, % of a full list': (100 * each('cpu')) / full('cpu'),
  };
}
