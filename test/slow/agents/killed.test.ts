// An agent that is killed at the worst moment. It undoes a wiring, for which it asks no nameserver.
import { constants, renameSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { CONFIG_MAPS } from '../../support/cluster.ts';
import { bareEnv } from '../../support/controller.ts';
import { cloudNode, configMap, controlPlane } from '../../support/objects.ts';
import { PROGRAM } from '../../support/paths.ts';
import { runProcess, startProcess } from '../../support/process.ts';
import { test } from '../../support/test.ts';
import { until } from '../../support/wait.ts';
import { controlPlaneHost, KUBEADM, read } from '../../support/wiring/control-plane-host.ts';

const WIRING = 'tunnel-dns-controller-wiring';

test('a change that worked is no failure, though the agent was killed before it could record that', async ({
  cluster,
  rig,
}) => {
  const original = KUBEADM.replace('--secure-port=6443', `--secure-port=${new URL(rig.server).port}`);
  const { force, manifest, root, patches, backups } = controlPlaneHost(original);
  await force('--nameserver=127.0.10.53');
  const wired = read(manifest);
  await cluster.create(controlPlane(cloudNode('cp-1', '127.0.0.1')), configMap(WIRING));
  const report = async () => JSON.parse((await cluster.get(`${CONFIG_MAPS}/${WIRING}`)).data['cp-1']);
  const startAgent = () => {
    const flags = ['--wiring=undo', '--node=cp-1', '--quiet-period=0', '--poll-period=100ms'];
    flags.push(`--manifest=${manifest}`, `--kubeadm-patches=${patches}`, `--resolv-conf=${join(root, 'resolv.conf')}`);
    const args = [PROGRAM, 'agent', ...flags, `--kubeconfig=${rig.kubeconfig}`];
    const agent = startProcess(process.execPath, args, { env: bareEnv() });
    onTestFinished(() => void agent.stop('SIGKILL'));
    return agent;
  };

  const first = startAgent();
  await until('the write', () => first.output().includes('waiting for kube-apiserver'));
  // A pipe in place of its memory holds the agent where it is about to record the outcome.
  const memory = join(backups, 'kube-apiserver.yaml.agent');
  renameSync(memory, `${memory}.aside`);
  await runProcess('mkfifo', [memory]);
  await rig.killApiServer();
  await rig.startApiServer();
  const openPipe = () => open(memory, constants.O_WRONLY | constants.O_NONBLOCK).catch(() => undefined);
  const pipe = await until('the agent to read its memory', openPipe);
  await first.stop('SIGKILL');
  await pipe.close();
  renameSync(`${memory}.aside`, memory);

  startAgent();
  await expect.poll(report).toMatchObject({ state: 'unwired' });
  // Now the same change is needed again.
  writeFileSync(`${root}/draft`, wired);
  renameSync(`${root}/draft`, manifest);
  await expect.poll(report).toMatchObject({ state: 'waiting', reason: 'restarting', halts: false });
  await expect.poll(() => read(manifest)).toBe(original);
});
