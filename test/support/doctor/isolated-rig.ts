// The real rig in network and mount namespaces of its own, which need no root. There kube-apiserver has a resolver
// that we choose, may dial ports 53 and 10250, and has no interface but loopback.

import { readFileSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { bareEnv } from '../controller.ts';
import { TUNNEL_IP } from '../objects.ts';
import { PROGRAM, ROOT } from '../paths.ts';
import { runProcess, scratch, startProcess } from '../process.ts';
import { createApi } from '../servers/api.ts';
import { writeKubeconfig } from '../servers/kubeconfig.ts';
import type { RigOptions } from '../servers/rig.ts';
import { unshare } from '../tools/tools.ts';
import { until } from '../wait.ts';
import { relay } from './relay.ts';

export const DNS_IP = '127.96.0.53';
export const HOST_DNS_IP = '127.0.0.2';
export const HOST_RESOLVER_IP = '127.0.10.53';
export const CLOUD_IP = '127.1.0.1';

const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const ENTER =
  'ip link set lo up && mount --bind "$1" /etc/resolv.conf && mount --bind "$2" /etc/hosts && shift 2 && exec "$@"';

export type IsolatedRig = Awaited<ReturnType<typeof startIsolatedRig>>;

export interface IsolatedOptions extends RigOptions {
  /** Gives kube-apiserver the host's nameserver after ours, as `setup apiserver` does. */
  hostNameserver?: boolean;
}

export async function startIsolatedRig({ hostNameserver = false, ...options }: IsolatedOptions = {}) {
  const folder = scratch();
  const [resolvConf, hostsFile, apiSocket, dns, hostDns, hostResolver, tunnel, cloud] = [
    'resolv.conf',
    'hosts',
    'api',
    'dns',
    'host-dns',
    'resolver',
    'tunnel',
    'cloud',
  ].map((name) => join(folder, name));
  // use-vc is DNS over TCP, which a relay can carry.
  const second = hostNameserver ? `nameserver ${HOST_DNS_IP}\n` : '';
  writeFileSync(resolvConf, `nameserver ${DNS_IP}\n${second}search .\noptions use-vc\n`);
  writeFileSync(hostsFile, '127.0.0.1 localhost\n');
  const doors = [
    { host: DNS_IP, port: 53, path: dns },
    { host: HOST_DNS_IP, port: 53, path: hostDns },
    { host: HOST_RESOLVER_IP, port: 53, path: hostResolver },
    { host: TUNNEL_IP, port: 10250, path: tunnel },
    { host: CLOUD_IP, port: 10250, path: cloud },
  ];
  const script = [
    process.execPath,
    '--import=tsx',
    join(import.meta.dirname, 'inside.ts'),
    JSON.stringify({ options, apiSocket, doors }),
  ];
  const child = startProcess(unshare(), ['-rmn', 'sh', '-c', ENTER, 'sh', resolvConf, hostsFile, ...script], {
    env,
    cwd: ROOT,
  });
  const started = () => /^\{"token".*/m.exec(child.output())?.[0];
  await until('the isolated rig', () => started() ?? !child.running(), 170_000);
  if (!child.running()) throw new Error(`the isolated rig did not start:\n${child.output()}`);

  const { token, caFile, kubeconfig: hostKubeconfig } = JSON.parse(started());
  const door = await relay({ host: '127.0.0.1', port: 0 }, () => ({ path: apiSocket }));
  const server = `https://127.0.0.1:${(door.address() as AddressInfo).port}`;
  const cert = readFileSync(caFile, 'utf8');
  const api = createApi(server, cert, token);
  const kubeconfigFor = (user: object) => writeKubeconfig({ server, 'certificate-authority': caFile }, user);
  return {
    server,
    serving: { cert },
    token,
    api,
    kubeconfig: kubeconfigFor({ token }),
    kubeconfigFor,
    /** kube-apiserver's /etc/hosts. Write it in place. */
    hostsFile,
    /** Where what kube-apiserver sends to its nameserver, the tunnel and the cloud node comes out. */
    sockets: { dns, hostDns, hostResolver, tunnel, cloud },
    /** Runs the program in kube-apiserver's network, as on a control-plane host. */
    runOnHost(args: string[]) {
      const enter = [`--target=${child.pid}`, '--user', '--net', '--preserve-credentials'];
      return runProcess('nsenter', [...enter, process.execPath, PROGRAM, ...args], {
        env: bareEnv({ KUBECONFIG: hostKubeconfig }),
      });
    },
    async stop() {
      api.close();
      door.close();
      await child.stop();
    },
  };
}
