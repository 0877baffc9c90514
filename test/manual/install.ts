// Follows the install with `setup apiserver`, and then each way to upgrade, uninstall and install in docs/install.md.
import assert from 'node:assert/strict';
import { Resolver } from 'node:dns/promises';
import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { SERVICES } from '../support/cluster.ts';
import { HOST_NAMESERVER, MANIFEST, PATCHES, readManifest, startHost, TUNNEL } from './host.ts';
import { installByHand, readPage } from './pages.ts';
import { APPS } from './workloads.ts';

const IMAGE = 'registry.example/tunnel-dns-controller:0.2.0';
const { setup, doctor } = installByHand();
const page = readPage('docs/install.md');
const [chart] = page.blocks('Values');
const host = await startHost();
const { cluster } = host;
const original = readFileSync(MANIFEST, 'utf8');
const yamlUnder = (heading: string) => parse(page.blocks(heading, 1, 'yaml')[0]);

async function assertInstalled() {
  for (const path of ['deployments/tunnel-dns-controller', 'daemonsets/tunnel-dns-controller-host-writer']) {
    assert.equal((await cluster.get(`${APPS}/${path}`)).spec.template.spec.containers[0].image, IMAGE);
  }
  await host.eventually('the DNS Service to answer', async () => {
    const resolver = new Resolver({ timeout: 1_000, tries: 1 });
    resolver.setServers([(await cluster.get(`${SERVICES}/tunnel-dns`)).spec.clusterIP]);
    return (await resolver.resolve4('edge-1')).join() === TUNNEL;
  });
}

await host.run(readPage('docs/migration.md').blocks('3. Turn the built-in controller off')[0]);
await assert.rejects(host.assertNamesResolve(), /connection refused/);

// Twice, since each step is safe to repeat.
for (const commands of [chart, setup, chart, setup]) await host.run(commands);
await host.assertNamesResolve();
assert.deepEqual(readManifest().spec.dnsConfig.nameservers, ['127.0.10.53', HOST_NAMESERVER]);
assert.equal(readdirSync(PATCHES).length, 1);
await host.join();
assert.doesNotMatch(await host.run(doctor), /^warn/m);

await host.run('rm values.yaml');
for (const commands of page.blocks('Upgrade', 2)) await host.run(commands);
await assertInstalled();
await host.assertNamesResolve();

const records = await cluster.records();
const [undo, uninstall, takeBack] = page.blocks('Uninstall', 3);
assert.match(await host.run(uninstall, 1), /kube-apiserver-may-still-ask-it/);
await host.run(takeBack);
await assertInstalled();
await host.assertNamesResolve();
for (const commands of [undo, uninstall]) await host.run(commands);
assert.equal(readFileSync(MANIFEST, 'utf8'), original);
assert.deepEqual(readdirSync(PATCHES), []);
assert.equal(await cluster.records(), records);
await host.run(page.blocks('What stays behind')[0]);
assert.equal(await cluster.records(), undefined);

// The second goes over the first, as when someone outgrows the plain manifests.
for (const commands of page.blocks('Without Helm', 2)) {
  await host.run(commands);
  await assertInstalled();
}
await host.run('kubectl delete --kustomize my-install');

// Argo CD renders a chart with no cluster, under the release's name, and applies the result.
const source = yamlUnder('Argo CD');
host.write('argo.yaml', source.helm.valuesObject);
await host.run(
  `helm template ${source.helm.releaseName} ${source.path} --values argo.yaml --kube-version 1.34 | kubectl apply --filename -`,
);
await assertInstalled();

const { dnsConfig } = yamlUnder('metrics-server');
for (const { nameservers } of [dnsConfig, yamlUnder('kube-prometheus-stack').prometheus.prometheusSpec.dnsConfig]) {
  assert.deepEqual(nameservers, [(await cluster.get(`${SERVICES}/tunnel-dns`)).spec.clusterIP]);
}
await host.run('kubectl --namespace kube-system create deployment metrics-server --image metrics-server');
await cluster.patch(`${APPS}/deployments/metrics-server`, { spec: { template: { spec: { dnsConfig } } } });
await host.run(page.blocks('metrics-server')[0]);
assert.equal((await cluster.get(`${APPS}/deployments/metrics-server`)).spec.template.spec.dnsPolicy, 'None');

page.assertAllRead();
process.exit(0);
