// Runs the real controller against a real API server and CoreDNS, all on loopback, and shows what DNS answers.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import colors from 'picocolors';
import { clusterOf } from '../support/cluster.ts';
import { startController } from '../support/controller.ts';
import { cloudNode, EDGE_LABEL, edgeNode, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { serveHostsFile } from '../support/servers/coredns.ts';
import { startRig } from '../support/servers/rig.ts';
import { requireTools } from '../support/tools/require-tools.ts';
import { toolPath } from '../support/tools/tools.ts';
import { until } from '../support/wait.ts';

const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
requireTools(['etcd', 'kube-apiserver', 'kubectl', 'coredns']);

console.log('Starting etcd, kube-apiserver, the controller and CoreDNS...');
const rig = await startRig();
const cluster = clusterOf(rig.api);
const hostsFile = join(scratch(), 'hosts');
const controller = await startController({ kubeconfig: rig.kubeconfig, args: [`--hosts-file=${hostsFile}`] });
await controller.ready();
const dns = await serveHostsFile(hostsFile);

/** Makes a change, waits until DNS shows it, and prints the answers. */
async function step(title: string, change: () => Promise<unknown>, names: string[]) {
  const ask = () => Promise.all(names.map(async (name) => (await dns.lookup(name)).join()));
  console.log(`\n${colors.bold(title)}`);
  const before = await ask();
  await change();
  const began = performance.now();
  const answers = await until('DNS to change', async () => {
    const now = await ask();
    return now.every((answer, index) => answer !== before[index]) && now;
  });
  for (const [index, answer] of answers.entries()) {
    console.log(
      `  ${names[index].padEnd(8)} ${answer || 'no such name'}${answer === TUNNEL_IP ? '  (the tunnel)' : ''}`,
    );
  }
  console.log(colors.dim(`  DNS changed within ${Math.ceil(performance.now() - began)} ms`));
}

const NAT_IP = '127.168.1.2';
await step(
  `A cloud node, and two edge nodes that both have the IP ${NAT_IP}`,
  () =>
    cluster.create(
      tunnelService(),
      cloudNode('cloud-1', '127.1.0.1'),
      edgeNode('edge-1', NAT_IP),
      edgeNode('edge-2', NAT_IP),
    ),
  ['cloud-1', 'edge-1', 'edge-2'],
);
await step('node-4 joins in the cloud', () => cluster.create(cloudNode('node-4', '127.1.0.4')), ['node-4']);
await step('node-4 is labelled as an edge node', () => cluster.label('node-4', { [EDGE_LABEL]: 'true' }), ['node-4']);
await step('node-4 leaves', () => cluster.deleteNode('node-4'), ['node-4']);

if (keep) {
  const kubectl = `${toolPath('kubectl')} --kubeconfig ${rig.kubeconfig}`;
  console.log(`
${colors.bold('Still running. Try these in another terminal, and press Ctrl-C here to clean up.')}
  dig +short @127.0.0.1 -p ${dns.port} edge-1
  ${kubectl} label --overwrite node edge-1 ${EDGE_LABEL}=false
  dig +short @127.0.0.1 -p ${dns.port} edge-1
  ${kubectl} -n kube-system get configmap yurt-tunnel-nodes -o yaml`);
} else {
  await Promise.all([controller.stop('SIGTERM'), dns.stop()]);
  await rig.stop();
  console.log('\nCleaned up. To try it by hand: npm run demo -- --keep');
}
