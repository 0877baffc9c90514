// An agent that cannot write its host's manifest. It undoes a wiring, for which it asks no nameserver.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { CONFIG_MAPS, LEASES } from '../support/cluster.ts';
import { controlPlaneHost, KUBEADM, read } from '../support/control-plane-host.ts';
import { bareEnv } from '../support/controller.ts';
import { cloudNode, configMap, controlPlane } from '../support/objects.ts';
import { PROGRAM } from '../support/paths.ts';
import { runProcess, startProcess } from '../support/process.ts';
import { test } from '../support/test.ts';
import { unshare } from '../support/tools.ts';

const WIRING = 'tunnel-dns-controller-wiring';
/** Not even root can replace a mount point. */
const PIN = 'mount --bind "$0" "$0" && exec "$@"';

test('it says so for as long as that lasts, lets the other hosts go on, and piles up no backups', async ({
  cluster,
  rig,
}) => {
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

  const resolvConf = join(root, 'resolv.conf');
  const flags = ['--wiring=undo', '--node=cp-1', '--quiet-period=0', '--poll-period=100ms', `--manifest=${manifest}`];
  flags.push(`--kubeadm-patches=${patches}`, `--resolv-conf=${resolvConf}`, `--kubeconfig=${rig.kubeconfig}`);
  const command = [process.execPath, PROGRAM, 'agent', ...flags];
  const agent = startProcess(unshare(), ['-rm', 'sh', '-c', PIN, manifest, ...command], { env: bareEnv() });
  onTestFinished(() => void agent.stop());

  const isFreeAfterThreeTurns = ({ spec }) => spec.holderIdentity === '' && spec.leaseTransitions >= 2;
  await expect.poll(() => cluster.get(`${LEASES}/${WIRING}`), { timeout: 60_000 }).toSatisfy(isFreeAfterThreeTurns);
  expect(new Set(reasons.slice(reasons.indexOf('host_error')))).toEqual(new Set(['host_error']));
  await expect.poll(backupsIn).toEqual(before);

  await runProcess('nsenter', [
    `--target=${agent.pid}`,
    '--user',
    '--mount',
    '--preserve-credentials',
    'umount',
    manifest,
  ]);
  await expect.poll(() => read(manifest)).toBe(original);
});
