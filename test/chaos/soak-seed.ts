// One seed of the soak, under the image's Node and flags, with the memory and handles of one replica over time.
import { filesOpenFor } from '../support/open-files.ts';
import { PROGRAM } from '../support/paths.ts';
import { startRig } from '../support/servers/rig.ts';
import { growth, median, steadyGrowth } from '../support/statistics.ts';
import { runChaos } from './chaos.ts';
import { EVERY_FAULT } from './faults.ts';
import { SLOW_SERVER } from './slow-server.ts';

const MIB = 1024 * 1024;
const inMiB = (name: string) => async (controller) => (await controller.metric(name)) / MIB;
/** Longer than any watch, and than an idle connection is kept. */
const lastingFiles = filesOpenFor(120_000);
const GAUGES = {
  'RSS MiB': inMiB('process_resident_memory_bytes'),
  'heap MiB': inMiB('nodejs_heap_size_used_bytes'),
  'buffers MiB': inMiB('nodejs_external_memory_bytes'),
  'files open for two minutes': (controller) => lastingFiles(controller.pid),
  'handles and timers': (controller) => controller.metric('nodejs_active_resources'),
};
/** Its faults last several times as long as the others. */
const SLOW_SERVER_SHARE = 0.05;

const { seed, minutes, faults, node, flags, env } = JSON.parse(process.argv[2]);
const runtime = { command: [node, ...flags, PROGRAM], env };
const say = (text: string) => console.log(`SEED=${seed} ${text}`);
const samples: number[][] = [];

async function observe(replica, count: number) {
  const sample = [];
  for (const read of Object.values(GAUGES)) sample.push(Math.round(await read(replica.process)));
  const readings = Object.keys(GAUGES).map((name, column) => `${name} ${sample[column]}`);
  if (samples.push(sample) % 20 === 1) say(`after ${count} faults: ${readings.join(', ')}`);
}

const rig = await startRig();
try {
  const slow = await runChaos(rig, SLOW_SERVER, { seed, runtime, minutes: 0, faults: faults * SLOW_SERVER_SHARE });
  const delays = slow.joinDelaysMs.map((ms) => ms / 1000);
  say(
    `slow server: ${slow.faults} faults and ${delays.length} joins, published after ${median(delays).toFixed(1)} s ` +
      `(median) and ${Math.max(...delays).toFixed(1)} s at most`,
  );
  const mixed = await runChaos(rig, EVERY_FAULT, { seed, runtime, minutes, faults: faults - slow.faults, observe });
  say(`every fault: ${mixed.faults} faults and ${mixed.writes} writes`);
  process.send(slow.faults + mixed.faults);
} finally {
  await rig.stop();
}

// The first third is left out, since the heap is still finding its size.
for (const [column, name] of Object.keys(GAUGES).entries()) {
  const series = samples.slice(samples.length / 3).map((row) => row[column]);
  // Replies that are too large raise the RSS in steps of up to 20 MiB, which the allocator keeps after they are freed.
  const rise = (name === 'RSS MiB' ? steadyGrowth : growth)(series);
  const flat = rise <= median(series) * 0.05 + 2;
  say(`${name}: median ${median(series)}, rise ${rise} in a third of the run: ${flat ? 'flat' : 'GROWING'}`);
  if (!flat) process.exitCode = 1;
}
