// The cluster's kube-apiserver is no static pod. So a stand-in is patched, and the real one gets its resolv.conf.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../support/process.ts';
import { eventually, fixture, inNamespace } from './cluster.ts';
import { required, settings } from './settings.ts';

const files = required({
  E2E_STATIC_POD_DIR: "the kubelet's folder of static pods",
  E2E_APISERVER_RESOLV_CONF: 'the file that kube-apiserver sees as /etc/resolv.conf',
});
const original = readFileSync(files.E2E_APISERVER_RESOLV_CONF);

/** Returns what `setup apiserver` printed, and the resolv.conf that the kubelet made of it. */
export async function wireApiServer() {
  const system = inNamespace('kube-system');
  const [draft, hostResolvConf] = ['pod.yaml', 'resolv.conf'].map((name) => join(scratch(), name));
  writeFileSync(draft, fixture('static-pod.yaml').replace('IMAGE', settings.E2E_IMAGE));
  writeFileSync(hostResolvConf, 'nameserver 127.0.0.2\nsearch default.svc.cluster.local\n');
  const manifest = await system.run('setup', 'apiserver', `--manifest=${draft}`, `--resolv-conf=${hostResolvConf}`);

  const path = join(files.E2E_STATIC_POD_DIR, 'e2e-apiserver.yaml');
  const mirrors = async () => (await system.get('pods', '--namespace=default', '--selector=e2e=static')).items;
  writeFileSync(path, manifest);
  try {
    const resolvConf: string = await eventually(
      'the static pod',
      async () => (await mirrors())[0].status.containerStatuses[0].state.terminated.message,
    );
    writeFileSync(files.E2E_APISERVER_RESOLV_CONF, resolvConf);
    return { manifest, resolvConf };
  } finally {
    rmSync(path);
    await eventually('the static pod to go', async () => (await mirrors()).length === 0);
  }
}

export const unwireApiServer = () => writeFileSync(files.E2E_APISERVER_RESOLV_CONF, original);
