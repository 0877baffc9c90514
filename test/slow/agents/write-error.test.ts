// An agent that cannot write its host's manifest. It undoes a wiring, for which it asks no nameserver.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type Cluster, CONFIG_MAPS, LEASES } from '../../support/cluster.ts';
import { bareEnv } from '../../support/controller.ts';
import { cloudNode, configMap, controlPlane } from '../../support/objects.ts';
import { PROGRAM } from '../../support/paths.ts';
import { runProcess, startProcess } from '../../support/process.ts';
import type { Rig } from '../../support/servers/rig.ts';
import { test } from '../../support/test.ts';
import { unshare } from '../../support/tools/tools.ts';
import { controlPlaneHost, KUBEADM, read } from '../../support/wiring/control-plane-host.ts';

const WIRING = 'tunnel-dns-controller-wiring';
/** Not even root can replace a mount point. */
const PIN = 'mount --bind "$0" "$0" && exec "$@"';

async function startPinnedAgent(cluster: Cluster, rig: Rig, quietPeriod: string) {
  const original = KUBEADM.replace('--secure-port=6443', `--secure-port=${new URL(rig.server).port}`);
  const { force, manifest, root, patches, backups } = controlPlaneHost(original);
  await force('--nameserver=127.0.10.53');
  const backupsIn = () => readdirSync(backups).filter((name) => /\dZ$/.test(name));
  const before = backupsIn();
  await cluster.create(controlPlane(cloudNode('cp-1', '127.0.0.1')), configMap(WIRING));
  const reasons: string[] = [];
  const stop = await cluster.watch(`${CONFIG_MAPS}?fieldSelector=metadata.name=${WIRING}`, ({ object }) =>
    reasons.push(JSON.parse(object.data?.['cp-1'] ?? '{}').reason),
  );
  onTestFinished(() => void stop());

  const flags = ['--wiring=undo', '--node=cp-1', `--quiet-period=${quietPeriod}`, '--poll-period=100ms'];
  flags.push(`--manifest=${manifest}`, `--kubeadm-patches=${patches}`, `--resolv-conf=${join(root, 'resolv.conf')}`);
  const command = [process.execPath, PROGRAM, 'agent', ...flags, `--kubeconfig=${rig.kubeconfig}`];
  const agent = startProcess(unshare(), ['-rm', 'sh', '-c', PIN, manifest, ...command], { env: bareEnv() });
  onTestFinished(() => void agent.stop());
  const enter = [`--target=${agent.pid}`, '--user', '--mount', '--preserve-credentials'];
  return {
    original,
    manifest,
    reasons,
    newBackups: () => backupsIn().filter((name) => !before.includes(name)),
    unpin: () => runProcess('nsenter', [...enter, 'umount', manifest]),
  };
}

test('it says so for as long as that lasts, lets the other hosts go on, and piles up no backups', async ({
  cluster,
  rig,
}) => {
  const { original, manifest, reasons, newBackups, unpin } = await startPinnedAgent(cluster, rig, '0');
  const isFreeAfterThreeTurns = ({ spec }) => spec.holderIdentity === '' && spec.leaseTransitions >= 2;
  await expect.poll(() => cluster.get(`${LEASES}/${WIRING}`), { timeout: 60_000 }).toSatisfy(isFreeAfterThreeTurns);
  expect(new Set(reasons.slice(reasons.indexOf('host_error')))).toEqual(new Set(['host_error']));
  await expect.poll(newBackups).toEqual([]);

  await unpin();
  await expect.poll(() => read(manifest)).toBe(original);
});

test('it forgets the error once a person has made the change', async ({ cluster, rig }) => {
  const { original, manifest, reasons } = await startPinnedAgent(cluster, rig, '3s');
  const wired = read(manifest);
  await expect.poll(() => reasons.at(-1)).toBe('host_error');
  writeFileSync(manifest, original);
  await expect.poll(() => reasons.at(-1)).toBe('');

  reasons.length = 0;
  writeFileSync(manifest, wired);
  // Were the old error kept, it would hide every wait, and this one too.
  await expect.poll(() => reasons).toSatisfy((seen) => seen.some((reason) => /quiet_period|restarting/.test(reason)));
});
