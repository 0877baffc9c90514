// The chaos test at length. Most of its time goes on waiting, so several seeds run at once, each with its own servers.
import { fork } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { imageRuntime } from '../support/tools/image-runtime.ts';
import { requireTools } from '../support/tools/require-tools.ts';

const { values } = parseArgs({
  options: {
    minutes: { type: 'string', default: '0' },
    faults: { type: 'string', default: '2000' },
    seeds: { type: 'string', default: '4' },
  },
});
const [minutes, faults, seeds] = [values.minutes, values.faults, values.seeds].map(Number);
if (!(minutes >= 0 && faults >= 0 && Number.isInteger(seeds) && seeds > 0)) {
  throw new Error('--minutes and --faults take a number, and --seeds a whole number from 1.');
}
const firstSeed = Number(process.env.SEED ?? randomInt(2 ** 31));
requireTools(['etcd', 'kube-apiserver']);
const runtime = imageRuntime();
const began = performance.now();

let total = 0;
const statuses = await Promise.all(
  Array.from({ length: seeds }, async (_, index) => {
    const job = { seed: firstSeed + index, minutes, faults: Math.ceil(faults / seeds), ...runtime };
    const child = fork(new URL('soak-seed.ts', import.meta.url), [JSON.stringify(job)]);
    child.on('message', (count: number) => {
      total += count;
    });
    return (await once(child, 'close'))[0];
  }),
);

const failed = statuses.flatMap((status, index) => (status === 0 ? [] : firstSeed + index));
const took = `${((performance.now() - began) / 60_000).toFixed(1)} minutes`;
if (failed.length === 0) console.log(`\nNo violation in ${total} faults over ${seeds} seeds, in ${took}.`);
else console.log(`\nFAILED with SEED=${failed.join(' and ')}. Run one again with --seeds 1.`);
process.exitCode = failed.length === 0 ? 0 : 1;
