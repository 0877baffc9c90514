// `setup apiserver --write` on a kubeadm host, where the real kubelet restarts kube-apiserver.
import { renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runProgram } from '../../support/controller.ts';
import { type Child, runProcess, scratch, startProcess } from '../../support/process.ts';
import { toolPath } from '../../support/tools/tools.ts';
import { until } from '../../support/wait.ts';
import { read } from '../../support/wiring/control-plane-host.ts';

const folder = process.env.E2E_KUBERNETES_DIR;
if (!folder)
  throw new Error('Set E2E_KUBERNETES_DIR to /etc/kubernetes, on a disposable host: see test/e2e/README.md.');
const [MANIFEST, PATCHES] = ['manifests/kube-apiserver.yaml', 'patches'].map((name) => join(folder, name));
const [KNOWS_ETCD, LACKS_ETCD] = ['127.0.20.1', '127.0.20.2'];

const write = (...args: string[]) => runProgram(['setup', 'apiserver', `--manifest=${MANIFEST}`, '--write', ...args]);

async function kubectl(...args: string[]) {
  const flags = [`--kubeconfig=${folder}/admin.conf`, `--cache-dir=${scratch()}`];
  const { status, stdout, stderr } = await runProcess(toolPath('kubectl'), [...flags, ...args]);
  if (status !== 0) throw new Error(stderr);
  return stdout;
}

/** Fails unless kube-apiserver is ready at the first try. */
async function startTime() {
  await kubectl('get', '--raw=/readyz');
  const [, seconds] = /^process_start_time_seconds (.*)/m.exec(await kubectl('get', '--raw=/metrics'));
  return Math.round(Number(seconds));
}

async function editByHand(text: string) {
  const before = await startTime();
  const draft = join(dirname(MANIFEST), '.draft');
  writeFileSync(draft, text);
  renameSync(draft, MANIFEST);
  await until('a new kube-apiserver', async () => (await startTime()) > before + 1, 240_000, 1_000);
}

let dns: Child;

beforeAll(async () => {
  const { items } = JSON.parse(await kubectl('get', 'nodes', '--output=json'));
  const addressOf = (wanted: string) => items[0].status.addresses.find(({ type }) => type === wanted).address;
  const server = (address: string, more: string) =>
    `.:53 {\nbind ${address}\nhosts /dev/null {\n${addressOf('InternalIP')} ${addressOf('Hostname')}\n${more}}\n}\n`;
  const corefile = join(scratch(), 'Corefile');
  writeFileSync(corefile, server(KNOWS_ETCD, '127.0.0.1 etcd-1\n') + server(LACKS_ETCD, ''));
  dns = startProcess(toolPath('coredns'), ['-conf', corefile]);
  await until('CoreDNS', () => dns.output().includes('CoreDNS-'));
});

afterAll(() => dns?.stop());

test('--write returns only when a new kube-apiserver is ready', async () => {
  const before = await startTime();
  const { status, stderr } = await write(`--nameserver=${KNOWS_ETCD}`, `--kubeadm-patches=${PATCHES}`);
  expect(status, stderr).toBe(0);
  expect(await startTime()).toBeGreaterThan(before + 1);
});

test('a manifest that cannot start is restored byte for byte, with its patch', async () => {
  await editByHand(read(MANIFEST).replace(/(--etcd-servers=https?:\/\/)127\.0\.0\.1/, '$1etcd-1'));
  const files = () => [read(MANIFEST), read(join(PATCHES, 'kube-apiserver+json.yaml'))];
  const [before, startedAt] = [files(), await startTime()];

  const { status, stderr } = await write(`--nameserver=${LACKS_ETCD}`, '--force', '--timeout=80s');
  expect(stderr).toMatch(/not ready within --timeout.*restored, and kube-apiserver is ready/);
  expect([status, files()]).toEqual([2, before]);
  expect(await startTime()).toBeGreaterThan(startedAt + 1);
});
