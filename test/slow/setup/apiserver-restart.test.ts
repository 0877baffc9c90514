// The wait and the restore of `setup apiserver --write`, on a real kube-apiserver. The test plays the kubelet.
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { checkChange } from '../../../src/wiring/apiserver/check/check.ts';
import { readPendingChange } from '../../../src/wiring/apiserver/transaction/journal.ts';
import { applyChange, finishChange, writeChange } from '../../../src/wiring/apiserver/transaction/transaction.ts';
import { bareEnv } from '../../support/controller.ts';
import { PROGRAM } from '../../support/paths.ts';
import { freePort, runProcess, startProcess } from '../../support/process.ts';
import { startRig } from '../../support/servers/rig.ts';
import { test } from '../../support/test.ts';
import { until } from '../../support/wait.ts';
import { controlPlaneHost, KUBEADM, read } from '../../support/wiring/control-plane-host.ts';

const NAMESERVER = '--nameserver=127.0.10.53';
const PATCH = 'kube-apiserver+json.yaml';

function hostOf({ server }) {
  const original = KUBEADM.replace('--secure-port=6443', `--secure-port=${new URL(server).port}`);
  const host = controlPlaneHost(original);
  const { manifest, patches } = host;

  /** Resolves once the command has replaced the manifest, or has said `sign`. */
  async function start(args: string[], sign = "The manifest's backup") {
    const command = [PROGRAM, ...host.command, '--write', '--force', `--kubeadm-patches=${patches}`, ...args];
    const child = startProcess(process.execPath, command, { env: bareEnv() });
    onTestFinished(() => void child.stop());
    await until(sign, () => child.output().includes(sign));
    return child;
  }

  async function change() {
    const paths = { manifest, kubeadmPatches: patches, resolvConf: join(host.root, 'resolv.conf') };
    const choices = { nameserver: '127.0.10.53', dropNameserver: [], clusterDomain: 'cluster.local' };
    const request = { ...paths, ...choices, namespace: 'default' };
    expect(await checkChange(request, () => {})).toMatchObject({ causes: [{ id: 'nameserver_silent' }] });
    const verdict = await checkChange({ ...request, force: true }, () => {});
    expect(verdict).toMatchObject({ status: 'approved' });
    return verdict.change;
  }
  return { ...host, original, start, change };
}

async function restart(rig) {
  await rig.killApiServer();
  await rig.startApiServer();
}

test('it returns once a new kube-apiserver is ready, also after it was killed and missed the outage', async ({
  rig,
}) => {
  const { start, manifest, nameservers } = hostOf(rig);
  await (await start([NAMESERVER, '--timeout=2m'])).stop('SIGKILL');
  await restart(rig);
  const again = await start([NAMESERVER, '--timeout=2m'], 'Finishing that first');
  expect(await again.exited, again.output()).toBe(0);
  expect([nameservers()[0], await readPendingChange({ manifest })]).toEqual(['127.0.10.53', undefined]);
});

test('the old kube-apiserver, though ready, proves nothing', async ({ rig }) => {
  const { start, manifest, original, patches } = hostOf(rig);
  const child = await start([NAMESERVER, '--timeout=6s']);
  expect(await child.exited).toBe(2);
  expect(child.output()).toMatch(/did not restart kube-apiserver.*restored, and kube-apiserver is ready/);
  expect([read(manifest), readdirSync(patches)]).toEqual([original, []]);
});

test('Ctrl-C restores the manifest and the earlier patch, and waits again', async ({ rig }) => {
  const { start, force, manifest, patches } = hostOf(rig);
  await force(NAMESERVER, `--kubeadm-patches=${patches}`);
  const files = () => [read(manifest), read(join(patches, PATCH))];
  const before = files();
  const child = await start(['--nameserver=127.0.10.54', '--timeout=2m']);
  expect(files().join()).not.toContain('127.0.10.53');
  await rig.killApiServer();
  child.signal('SIGINT');
  await expect.poll(files).toEqual(before);
  await rig.startApiServer();
  expect(await child.exited).toBe(2);
  expect(child.output()).toMatch(/interrupted.*restored, and kube-apiserver is ready/);
});

test.for(['SIGINT', 'SIGHUP'] as const)('a repeated %s ends it only once the old files are back', async (signal) => {
  // So does a kube-apiserver that waits for etcd.
  const listensInSilence = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1');
  onTestFinished(() => void listensInSilence.close());
  await once(listensInSilence, 'listening');
  const { start, manifest, original, patches } = hostOf({
    server: `https://127.0.0.1:${listensInSilence.address().port}`,
  });
  const child = await start([NAMESERVER, '--timeout=2m']);
  await until('the end', () => !child.signal(signal));
  expect([await child.exited, read(manifest), readdirSync(patches)]).toEqual([signal, original, []]);
});

test('a manifest that someone else writes during the wait stays, and ends the wait', async ({ rig }) => {
  const { start, manifest, original } = hostOf(rig);
  const child = await start([NAMESERVER, '--timeout=2m']);
  writeFileSync(manifest, `${original}# upgraded\n`);
  expect([await child.exited, read(manifest)]).toEqual([2, `${original}# upgraded\n`]);
  expect(child.output()).toContain('Something else changed the manifest');
});

test('a manifest that changes between the check and the write is not overwritten', async ({ rig }) => {
  const { change, manifest, original, patches } = hostOf(rig);
  const checked = await change();
  writeFileSync(manifest, `${original}# upgraded\n`);
  await expect(applyChange(checked, { timeoutMs: 1_000 })).rejects.toThrow('has changed since the check');
  expect([read(manifest), existsSync(patches)]).toEqual([`${original}# upgraded\n`, false]);
});

test('a kill between the patch and the manifest is taken back at the next start', async ({ rig }) => {
  const { change, manifest, original, patches } = hostOf(rig);
  await writeChange(await change(), { timeoutMs: 1_000 });
  writeFileSync(manifest, original);
  const outcome = await finishChange(await readPendingChange({ manifest }), { timeoutMs: 6_000 });
  expect([outcome, readdirSync(patches)]).toEqual([{ status: 'restored', failure: 'incomplete', ready: true }, []]);
});

test('a terminal shows what it waits for', async ({ rig }) => {
  const words = [process.execPath, PROGRAM, ...hostOf(rig).command, NAMESERVER, '--write', '--force', '--timeout=2s'];
  const command = words.map((word) => `'${word}'`).join(' ');
  const { stdout } = await runProcess('script', ['--quiet', '--command', command, '/dev/null'], { env: bareEnv() });
  expect(stdout).toMatch(/Waiting for kube-apiserver: the old one still runs \(\d+ s\)/);
});

test('where no kube-apiserver answers, it writes and says so', async () => {
  const { force, nameservers } = hostOf({ server: `https://127.0.0.1:${await freePort()}` });
  const said = expect.stringContaining('No kube-apiserver answered');
  expect(await force(NAMESERVER, '--timeout=5m')).toMatchObject({ status: 0, stderr: said });
  expect(nameservers()[0]).toBe('127.0.10.53');
});

test('with anonymous access off, a new kube-apiserver that stays up counts as ready', async () => {
  const rig = await startRig({ apiServerArgs: ['--anonymous-auth=false'] });
  onTestFinished(() => rig.stop());
  const { pending } = await writeChange(await hostOf(rig).change(), { timeoutMs: 1_000 });
  expect(pending.refusal).toBe(401);
  await restart(rig);
  expect(await finishChange(pending, { timeoutMs: 8_000 })).toEqual({ status: 'written', restart: 'ready' });
});
