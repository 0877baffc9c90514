// From a join to its DNS answer, for the controller and for the floor: a writer that only replaces the file.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TUNNEL_IP } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { serveHostsFile } from '../support/servers/coredns.ts';
import { median, percentile } from '../support/statistics.ts';
import { until } from '../support/wait.ts';
import { startComplete, startStandby, times } from './steps.ts';
import { cpuSeconds, peakMiB, type Subject } from './subject.ts';
import type { World } from './world.ts';

/** About ten a second. Not exactly, or every join would meet CoreDNS's 50 ms timer at the same moment. */
const JOIN_INTERVAL_MS = 97;
const JOINS = 300;

/** Each name is asked for until it answers. */
async function joinsToAnswers(world: World, hostsFile: string, writer: Subject | ((name: string) => void)) {
  const server = await serveHostsFile(hostsFile);
  const isFloor = typeof writer === 'function';
  const measure = async (index: number) => {
    await sleep(index * JOIN_INTERVAL_MS);
    const { name, at } = await world.join();
    if (isFloor) writer(name);
    await until(`an answer for ${name}`, async () => (await server.lookup(name)).length > 0, 60_000, 10);
    return performance.now() - at;
  };
  const cpu = () => cpuSeconds(server) + (isFloor ? 0 : cpuSeconds(writer));
  const before = { cpu: cpu(), at: performance.now() };
  const samples = await Promise.all(times(JOINS).map(measure));
  const corePercent = (100_000 * (cpu() - before.cpu)) / (performance.now() - before.at);
  const serverMiB = peakMiB(server);
  await server.stop();
  return { median: median(samples), p99: percentile(samples, 99), corePercent, serverMiB };
}

/** No controller runs meanwhile, so the floor has more of the machine than the controller gets. */
async function floor(world: World, records: string) {
  const path = join(scratch(), 'hosts');
  let text = records;
  writeFileSync(path, text);
  return await joinsToAnswers(world, path, (name) => {
    text += `${TUNNEL_IP}\t${name}\n`;
    writeFileSync(`${path}.new`, text);
    renameSync(`${path}.new`, path);
  });
}

export async function dns(world: World) {
  const { subject: leader } = await startComplete(world);
  if (!leader.hostsFile) return {};
  const records = world.writes.at(-1).text;
  const standby = await startStandby(world);
  const usual = await joinsToAnswers(world, leader.hostsFile, leader);

  await leader.stop('SIGKILL');
  const killedAt = performance.now();
  // These joins span the expiry of the Lease, and the start of the new term.
  const leaderless = await joinsToAnswers(world, standby.hostsFile, standby);
  const takeover = await until('a new leader', () => world.writes.find(({ at }) => at > killedAt + 1_000));

  await world.reset();
  const bare = await floor(world, records);
  return {
    'Join to DNS answer, median (ms)': usual.median,
    'Join to DNS answer, p99 (ms)': usual.p99,
    'Floor: a bare writer of the file, median (ms)': bare.median,
    'Floor: a bare writer of the file, p99 (ms)': bare.p99,
    'Join to DNS answer, p99, times the floor': usual.p99 / bare.p99,
    'The same while the leader is dead, p99 (ms)': leaderless.p99,
    'Ten joins a second: CPU of the leader and CoreDNS (% of a core)': usual.corePercent,
    'Floor: CPU of CoreDNS (% of a core)': bare.corePercent,
    'Crash to a standby writing (ms)': takeover.at - killedAt,
    'Peak RSS of CoreDNS (MiB)': leaderless.serverMiB,
  };
}
