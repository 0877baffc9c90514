// The chaos test at length, under the image's Node and flags, with the memory and handles of one replica over time.
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { imageRuntime } from '../support/image-runtime.ts';
import { PROGRAM } from '../support/paths.ts';
import { requireTools } from '../support/require-tools.ts';
import { startRig } from '../support/rig.ts';
import { median } from '../support/statistics.ts';
import { runChaos } from './chaos.ts';

const MIB = 1024 * 1024;
const GAUGES = {
  'RSS MiB': ['process_resident_memory_bytes', MIB],
  'heap MiB': ['nodejs_heap_size_used_bytes', MIB],
  'open files': ['process_open_fds', 1],
  'handles and timers': ['nodejs_active_resources', 1],
};

const { values } = parseArgs({
  options: { minutes: { type: 'string', default: '15' }, faults: { type: 'string', default: '300' } },
});
const seed = Number(process.env.SEED ?? randomInt(2 ** 31));
requireTools(['etcd', 'kube-apiserver']);
const { node, env } = imageRuntime();
const rig = await startRig();
const began = performance.now();
const minutes = () => ((performance.now() - began) / 60_000).toFixed(1);
const samples: number[][] = [];

console.log(`SEED=${seed}\n${['minute', 'faults', ...Object.keys(GAUGES)].join('\t')}`);
const { faults, writes } = await runChaos(rig, {
  seed,
  minutes: Number(values.minutes),
  faults: Number(values.faults),
  runtime: { command: [node, PROGRAM], env },
  async observe(replica, count) {
    const sample = [];
    for (const [name, unit] of Object.values(GAUGES))
      sample.push(Math.round((await replica.process.metric(name)) / unit));
    if (samples.push(sample) % 10 === 1) console.log([minutes(), count, ...sample].join('\t'));
  },
}).finally(() => rig.stop());
console.log(`\nNo violation in ${minutes()} minutes, ${faults} faults and ${writes} writes.`);

// The first third is left out, since the heap is still finding its size.
for (const [column, name] of Object.keys(GAUGES).entries()) {
  const third = (part: number) =>
    median(samples.slice((samples.length * part) / 3, (samples.length * (part + 1)) / 3).map((row) => row[column]));
  const flat = third(2) <= third(1) * 1.05 + 2;
  console.log(`${name}: median ${third(1)} in the middle third, ${third(2)} in the last: ${flat ? 'flat' : 'GROWING'}`);
  if (!flat) process.exitCode = 1;
}
