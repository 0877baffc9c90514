// Prints the figures of docs/performance.md, which explains the options.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { NODES } from '../support/cluster.ts';
import { requireTools } from '../support/tools/require-tools.ts';
import { SCENARIOS } from './scenarios.ts';
import { ourCommand } from './subject.ts';
import { createWorld, nodeName } from './world.ts';

const { values } = parseArgs({
  options: {
    nodes: { type: 'string', default: '20,500,5000,20000' },
    only: { type: 'string', default: Object.keys(SCENARIOS).join() },
    command: { type: 'string' },
  },
});
const sizes = values.nodes
  .split(',')
  .map(Number)
  .sort((a, b) => a - b);
const scenarios = values.only.split(',');
if (!sizes.every((size) => Number.isInteger(size) && size > 0) || !scenarios.every((name) => name in SCENARIOS)) {
  console.error(`--nodes takes a list of counts, and --only a list of ${Object.keys(SCENARIOS).join(', ')}.`);
  process.exit(2);
}

requireTools(['etcd', 'kube-apiserver', 'coredns']);
const world = await createWorld(values.command ?? ourCommand());
const rows = new Map<string, string[]>();
for (const size of sizes) {
  console.error(`Creating ${size} nodes...`);
  await world.growTo(size);
  for (const name of scenarios) {
    for (const [figure, value] of Object.entries(await SCENARIOS[name](world))) {
      const text = Number.isNaN(value) ? 'n/a' : String(Number(value.toFixed(value < 100 ? 1 : 0)));
      console.error(`  ${figure}: ${text}`);
      rows.set(figure, [...(rows.get(figure) ?? []), text]);
    }
    await world.reset();
  }
}
const nodeBytes = JSON.stringify(await world.cluster.get(`${NODES}/${nodeName(0)}`)).length;
await world.stop();

console.log(`\n${cpus().length} cores (${cpus()[0].model}); a Node is ${nodeBytes} bytes.\n`);
console.log(`| Nodes | ${sizes.join(' | ')} |\n|---|${'--:|'.repeat(sizes.length)}`);
for (const [figure, cells] of rows) console.log(`| ${figure} | ${cells.join(' | ')} |`);
