// Starts from the wiring of OpenYurt's own guide, and follows docs/migration.md there and back.
import assert from 'node:assert/strict';
import { Resolver } from 'node:dns/promises';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { NODES, OUTPUT, SERVICES } from '../support/cluster.ts';
import { KUBEADM, openYurtWiring } from '../support/wiring/control-plane-host.ts';
import { BUILT_IN } from './built-in-controller.ts';
import { HOST_NAMESERVER, MANIFEST, PATCHES, readManifest, startHost } from './host.ts';
import { installByHand, readPage } from './pages.ts';

const page = readPage('docs/migration.md');
const host = await startHost();
const { cluster } = host;
const oldDns = async () => (await cluster.get(`${SERVICES}/yurt-tunnel-dns`)).spec.clusterIP;
const nameservers = () => readManifest().spec.dnsConfig.nameservers;

/** After each step, old names resolve at once, and so does a new node's if a controller runs. */
async function step([commands]: string[], { controllerRuns = true } = {}) {
  const output = await host.run(commands);
  await host.assertNamesResolve();
  if (controllerRuns) await host.join();
  return output;
}

await host.run('kubectl apply --filename yurt-tunnel-dns.yaml');
const original = KUBEADM.replace('InternalIP,ExternalIP,Hostname', 'Hostname,InternalIP,ExternalIP').replace(
  '  hostNetwork:',
  `${openYurtWiring(await oldDns())}$&`,
);
writeFileSync(MANIFEST, original);
await host.join();
await host.assertNamesResolve();

await step(page.blocks('1. Preview'));
await step([installByHand().chart]);
assert.equal(await cluster.leaseHolder(), BUILT_IN);
await step(page.blocks('3. Turn the built-in controller off'));
assert.notEqual(await cluster.leaseHolder(), BUILT_IN);

const [wire, doctor] = page.blocks('4. Point kube-apiserver at us', 2);
const [undo, rewire] = page.blocks('2. Point kube-apiserver at it', 2);
await step([wire]);
// The way back for those who have not retired anything yet.
await step([undo]);
assert.equal(readFileSync(MANIFEST, 'utf8'), original);
assert.deepEqual(readdirSync(PATCHES), []);
// The last node joined just after a restart of the API, and `setup` refuses until the host resolver has caught up.
await host.eventually('the host resolver to know every node', async () => {
  const resolver = new Resolver({ timeout: 1_000, tries: 1 });
  resolver.setServers(['127.0.10.53']);
  return Promise.all((await cluster.get(NODES)).items.map(({ metadata }) => resolver.resolve4(metadata.name)));
});
await step([wire]);
assert.deepEqual(nameservers(), ['127.0.10.53', HOST_NAMESERVER]);
await step([doctor]);

const { uid } = (await cluster.get(OUTPUT)).metadata;
await step(page.blocks('5. Retire yurt-tunnel-dns'));
assert.equal((await cluster.get(OUTPUT)).metadata.uid, uid);
// Nothing of it is left but the records, and we outlive the prune that the page warns of.
const pruned = await step([
  'kubectl delete --filename yurt-tunnel-dns.yaml --ignore-not-found --wait=false --output name',
]);
assert.equal(pruned.trim(), 'configmap/yurt-tunnel-nodes');

await step(page.blocks('1. Bring yurt-tunnel-dns back'));
await step([rewire]);
assert.deepEqual(nameservers(), [await oldDns(), HOST_NAMESERVER]);
await step(page.blocks('3. Uninstall'), { controllerRuns: false });
await step(page.blocks('4. Turn the built-in controller on'));
assert.equal(await cluster.leaseHolder(), BUILT_IN);

// The tests of doctor under Raven run these.
page.blocks("Turn Raven's controller off");
page.blocks("Turn Raven's controller on");
assert.deepEqual(
  page.blocks('Retire raven-proxy-dns'),
  page.blocks('5. Retire yurt-tunnel-dns').map((text) => text.replaceAll('yurt-tunnel-dns', 'raven-proxy-dns')),
);

page.assertAllRead();
process.exit(0);
