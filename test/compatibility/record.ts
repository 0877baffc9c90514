// Records what the build of a release offers and stores. test/fixtures/released/README.md says what to keep of it.
//   npx tsx test/compatibility/record.ts CLONE/dist/main.js FOLDER
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { clusterOf, LEASE, OUTPUT, SERVICE } from '../support/cluster.ts';
import { QUICK_ELECTION, startController } from '../support/controller.ts';
import { scratch } from '../support/process.ts';
import { startProxy } from '../support/servers/proxy.ts';
import { startRig } from '../support/servers/rig.ts';
import { until } from '../support/wait.ts';
import { buildAt, installCoreDns, metricsOf } from './build.ts';
import { COMMANDS, COREFILES, INPUTS, KUBEADM_PATCHES, MANIFESTS, PLANS } from './cases.ts';

const [program, folder] = process.argv.slice(2).map((path) => resolve(path));
const build = buildAt(program);
const rig = await startRig();
const cluster = clusterOf(rig.api);

const save = (file: string, value: unknown) =>
  writeFileSync(join(folder, `${file}.json`), `${JSON.stringify(value, null, 2)}\n`);

async function saveEach(file: string, names: string[], observe: (name: string) => Promise<unknown>) {
  const results = {};
  for (const name of names) results[name] = await observe(name);
  save(file, results);
}

await saveEach('flags', COMMANDS, (command) => build.flags(command));
await saveEach('plans', Object.keys(PLANS), (name) => build.plan(name, 'flags'));
save('doctor', await build.doctor(rig.kubeconfig));

await saveEach('manifests', Object.keys(MANIFESTS), async (name) => {
  const { status, stdout, stderr } = await build.setUpApiServer(name, MANIFESTS[name].text);
  assert.equal(status, 0, stderr);
  return { before: MANIFESTS[name].text, after: stdout };
});

await saveEach('kubeadm-patches', KUBEADM_PATCHES, async (name) => {
  const before = MANIFESTS[name].text;
  const { stdout: patch } = await build.setUpApiServer(name, before, '--kubeadm-patch');
  const { status, stdout, stderr } = await rig.kubectl(
    ['patch', '--local', '-f-', '--type=json', '-p', patch, '-oyaml'],
    before,
  );
  assert.equal(status, 0, stderr);
  return { before, patch, after: stdout };
});

await saveEach('coredns', Object.keys(COREFILES), async (name) => {
  const { state, stop } = await installCoreDns(cluster, { corefile: COREFILES[name] });
  const before = await state();
  const { status, stderr } = await build.run(['setup', 'coredns', `--kubeconfig=${rig.kubeconfig}`]);
  assert.equal(status, 0, stderr);
  const after = await state();
  stop();
  await cluster.reset();
  return { before, after };
});

await cluster.create(...INPUTS);
const proxy = await startProxy(rig);
const controller = await startController({
  command: [process.execPath, program],
  kubeconfig: proxy.kubeconfig,
  args: [...QUICK_ELECTION, `--hosts-file=${join(scratch(), 'hosts')}`],
});
await until('both writes', async () => (await controller.metric('writes_total')) === 3);
proxy.disturb({ verb: 'watch', resource: 'nodes' }, (response) => response.end());
await until('a watch to restart', () => controller.metric('watch_restarts_total', { reason: 'closed' }));
save('metrics', await metricsOf(controller));
await controller.stop('SIGTERM');
await saveEach('stored', [OUTPUT, SERVICE, LEASE], async (path) => {
  const { metadata, ...object } = await cluster.get(path);
  const { name, namespace, labels, annotations } = metadata;
  return { ...object, metadata: { name, namespace, labels, annotations } };
});

proxy.stop();
await rig.stop();
