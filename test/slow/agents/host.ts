// A control-plane host: its files, a real kube-apiserver, a stand-in for the kubelet, and the agent's container.
import { existsSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import { bareEnv } from '../../support/controller.ts';
import { PROGRAM } from '../../support/paths.ts';
import { type Child, startProcess } from '../../support/process.ts';
import { writeKubeconfig } from '../../support/servers/kubeconfig.ts';
import type { Rig } from '../../support/servers/rig.ts';
import { until } from '../../support/wait.ts';
import { controlPlaneHost, manifestWith, read } from '../../support/wiring/control-plane-host.ts';

export const POLL_MS = 250;
export const QUIET_MS = 3_000;
const MOUNT = 'mount --bind "$0" "$0.mounted" && exec "$@"';

export type Host = ReturnType<typeof createHost>;

export function replaceFile(path: string, text: string) {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

export function createHost(rig: Rig, name: string, address: string, port: number) {
  const listen = [`--bind-address=${address}`, `--secure-port=${port}`];
  const original = manifestWith({ flags: listen }).replace('    - --secure-port=6443\n', '');
  const files = controlPlaneHost(original);
  const [resolvConf, hostsFile] = ['resolv.conf', 'hosts'].map((file) => join(files.root, file));
  for (const path of [hostsFile, `${resolvConf}.mounted`]) writeFileSync(path, '');

  const isReady = () =>
    new Promise((resolve) => {
      const request = { host: address, port, path: '/readyz', ca: rig.serving.cert, servername: 'localhost' };
      get(request, (response) => resolve(response.resume().statusCode === 200)).on('error', () => resolve(false));
    });

  const kubelet = {
    /** It does not see a new manifest. */
    paused: false,
    /** Whether kube-apiserver fails with this manifest. */
    crashes: (_manifest: string) => false,
    /** The manifest with which kube-apiserver is ready. */
    serving: undefined as string | undefined,
    starts: 0,
  };
  async function runKubelet() {
    let server: Child | undefined;
    let running: string | undefined;
    for (; ; await delay(50)) {
      const text = read(files.manifest);
      if (text !== running && !kubelet.paused) {
        kubelet.serving = undefined;
        await server?.stop();
        [server, running] = [undefined, text];
      }
      if (!server && !kubelet.crashes(running)) {
        server = rig.launchApiServer(port, rig.etcdUrl, address);
        kubelet.starts++;
      }
      if (server && !kubelet.serving && (await isReady())) kubelet.serving = running;
    }
  }

  let agent: Child | undefined;
  /** `pod` is the chart's. The agent uses this host's own kube-apiserver, as it does there. */
  async function startAgent(pod, token: string, flags: string[], server = `https://${address}:${port}`) {
    await agent?.stop();
    const [{ args, env }] = pod.containers;
    const cluster = { server, 'certificate-authority': rig.serving.certFile, 'tls-server-name': 'localhost' };
    const paths = { manifest: files.manifest, 'kubeadm-patches': files.patches, 'hosts-file': hostsFile };
    const command = [
      process.execPath,
      PROGRAM,
      ...args,
      ...Object.entries(paths).map(([flag, path]) => `--${flag}=${path}`),
      `--resolv-conf=${resolvConf}.mounted`,
      `--kubeconfig=${writeKubeconfig(cluster, { token })}`,
      `--poll-period=${POLL_MS}ms`,
      `--quiet-period=${QUIET_MS}ms`,
      ...flags,
    ];
    const variables = Object.fromEntries(env.map((variable) => [variable.name, variable.value ?? name]));
    const child = startProcess('unshare', ['-m', 'sh', '-c', MOUNT, resolvConf, ...command], {
      env: bareEnv(variables),
    });
    agent = child;
    await until('the agent', () => child.output().includes('"started"') || !child.running());
    expect(child.running(), child.output()).toBe(true);
    return child;
  }

  const filesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
  return {
    ...files,
    name,
    address,
    original,
    resolvConf,
    hostsFile,
    kubelet,
    runKubelet,
    startAgent,
    agent: () => agent,
    text: () => read(files.manifest),
    rewrite(text: string) {
      const draft = join(files.root, 'draft');
      writeFileSync(draft, text);
      renameSync(draft, files.manifest);
    },
    /** Whether kube-apiserver is ready, with the manifest as it is now. */
    settled: () => kubelet.serving === read(files.manifest),
    patchFiles: () => filesIn(files.patches),
    hasJournal: () => filesIn(files.backups).some((file) => file.endsWith('.pending')),
    /** Changes with any write to the host. */
    stamps: () =>
      [files.folder, files.patches, files.backups].flatMap((folder) =>
        filesIn(folder).map((file) => `${file} ${statSync(join(folder, file)).ctimeMs}`),
      ),
  };
}
