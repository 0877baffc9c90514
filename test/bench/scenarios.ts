// Each scenario begins with bare nodes and returns its figures by name. Its sleeps set the pace of the load.
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIG_MAPS } from '../support/cluster.ts';
import { configMap } from '../support/objects.ts';
import { median } from '../support/statistics.ts';
import { until } from '../support/wait.ts';
import { dns } from './dns.ts';
import { benchDoctor, benchStatus } from './doctor.ts';
import { conditionsAt } from './real-node.ts';
import { resync, resyncsOf } from './resync.ts';
import { startComplete, startStandby, times } from './steps.ts';
import { inParallel, nodeName, type World } from './world.ts';

/** Longer than the controller's cooldown after a write. */
const QUIET_MS = 350;

async function joinToWrite(world: World) {
  const { name, at } = await world.join();
  return (await world.written([name])) - at;
}

async function start(world: World) {
  const runs = [];
  for (const _ of times(5)) {
    const { startMs, subject } = await startComplete(world);
    const cpuMs = 1_000 * subject.cpuSeconds();
    await sleep(QUIET_MS);
    runs.push({ startMs, cpuMs, nextMs: await joinToWrite(world) });
    await world.reset();
  }
  return {
    'Start to complete output, median of 5 (ms)': median(runs.map((run) => run.startMs)),
    'Start to complete output: CPU, median of 5 (ms)': median(runs.map((run) => run.cpuMs)),
    'The next join after a start, median of 5 (ms)': median(runs.map((run) => run.nextMs)),
  };
}

/** Joins and bare writes take turns, so that both meet the same machine. */
async function latency(world: World) {
  await startComplete(world);
  const { text } = world.writes.at(-1);
  const floorObject = (round: number) => configMap('floor', { 'tunnel-nodes': `${round}${text}` });
  await world.cluster.create(floorObject(-1));
  const [joins, floors] = [[], []];
  for (const round of times(50)) {
    await sleep(QUIET_MS / 2);
    const began = performance.now();
    await world.cluster.put(`${CONFIG_MAPS}/floor`, floorObject(round));
    floors.push(performance.now() - began);
    await sleep(QUIET_MS / 2);
    joins.push(await joinToWrite(world));
  }
  await world.cluster.delete(`${CONFIG_MAPS}/floor`);
  return {
    'Floor: one bare write, median (ms)': median(floors),
    'Join to ConfigMap, median (ms)': median(joins),
    'Join to ConfigMap, times the floor': median(joins) / median(floors),
  };
}

async function handover(world: World) {
  let { subject: leader } = await startComplete(world);
  const samples = [];
  for (const _ of times(3)) {
    const standby = await startStandby(world);
    const began = performance.now();
    const stopped = leader.stop('SIGTERM');
    const { name } = await world.join();
    samples.push((await world.written([name])) - began);
    await stopped;
    leader = standby;
  }
  return { 'SIGTERM to a standby writing, worst of 3 (ms)': Math.max(...samples) };
}

/** The last join falls anywhere in the pause between two writes, so one burst says little. */
async function burst(world: World) {
  const runs = [];
  for (const _ of times(5)) {
    const { subject } = await startComplete(world);
    await sleep(QUIET_MS);
    const fileWrites = () => subject.metric(/^tunnel_dns_writes_total\{target="hosts-file"/);
    const before = await fileWrites();
    runs.push({ ...(await joinAtOnce(world)), fileWrites: (await fileWrites()) - before });
    await world.reset();
  }
  return {
    '500 joins: complete after the last, median of 5 (ms)': median(runs.map((run) => run.completeMs)),
    '500 joins: complete after the last, worst of 5 (ms)': Math.max(...runs.map((run) => run.completeMs)),
    '500 joins: most writes in a second': Math.max(...runs.map((run) => run.mostWrites)),
    '500 joins: writes of the hosts file, median of 5': median(runs.map((run) => run.fileWrites)),
  };
}

async function joinAtOnce(world: World) {
  const joins = [];
  const earlier = world.writes.length;
  await inParallel(times(500), 50, async () => joins.push(await world.join()));
  const completeAt = await world.written(joins.map((join) => join.name).reverse());
  const moments = world.writes.slice(earlier).map((write) => write.at);
  const inSecondFrom = (from: number) => moments.filter((at) => at >= from && at < from + 1_000).length;
  return { completeMs: completeAt - joins.at(-1).at, mostWrites: Math.max(...moments.map(inSecondFrom)) };
}

async function memory(world: World) {
  const { subject } = await startComplete(world, 5);
  await joinAtOnce(world);
  const afterBurst = subject.peakMiB();
  const resyncs = () => resyncsOf(subject);
  const wanted = (await resyncs()) + 3;
  if (!Number.isNaN(wanted)) await until('three resyncs', async () => (await resyncs()) >= wanted, 600_000, 1_000);
  return {
    'Peak RSS through a start and a burst (MiB)': afterBurst,
    'Peak RSS after three resyncs too (MiB)': subject.peakMiB(),
  };
}

async function heartbeats(world: World) {
  const { subject } = await startComplete(world);
  await sleep(2_000);
  const reconciles = () => subject.metric(/^tunnel_dns_reconcile_total/);
  const before = { reconciles: await reconciles(), writes: world.writes.length, cpu: subject.cpuSeconds() };
  const began = performance.now();
  await inParallel(times(2_000), 20, async (beat) => {
    await sleep(Math.max(0, began + beat * 10 - performance.now()));
    const conditions = conditionsAt(new Date(Date.now() + beat * 1_000));
    await world.cluster.setStatus(nodeName(beat % world.size()), { conditions });
  });
  const seconds = (performance.now() - began) / 1_000;
  return {
    'Heartbeats: reached (per second)': 2_000 / seconds,
    'Heartbeats: CPU (% of a core)': (100 * (subject.cpuSeconds() - before.cpu)) / seconds,
    'Heartbeats: writes': world.writes.length - before.writes,
    'Heartbeats: reconciles': (await reconciles()) - before.reconciles,
  };
}

const doctor = (world: World) => benchDoctor(world.size());
const status = (world: World) => benchStatus(world.size());

export const SCENARIOS = { start, latency, dns, handover, burst, memory, resync, heartbeats, doctor, status };
