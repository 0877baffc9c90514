// A real etcd and kube-apiserver on loopback. Even the ClusterIPs are loopback addresses.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Child, freePort, runProcess, scratch, startProcess } from '../process.ts';
import { oldApiServerPath, toolPath } from '../tools/tools.ts';
import { until } from '../wait.ts';
import { type Api, createApi } from './api.ts';
import { makeCertificate } from './certificates.ts';
import { writeKubeconfig } from './kubeconfig.ts';

export type Rig = Awaited<ReturnType<typeof startRig>>;

export interface RigOptions {
  /** An older kube-apiserver: `1.18` or `1.22`. The default is $KUBE_VERSION, or else the current one. */
  version?: string;
  apiServerArgs?: string[];
  /** The name by which kube-apiserver finds etcd. It must resolve to 127.0.0.1. */
  etcdHost?: string;
  apiServerEnv?: Record<string, string>;
}

/** These servers live for minutes, so memory is better spent than CPU on collecting it. */
const SERVER_ENV = { GOGC: '400' };

export async function startRig(options: RigOptions = {}) {
  const { version = process.env.KUBE_VERSION || undefined } = options;
  const program = version ? oldApiServerPath(version) : toolPath('kube-apiserver');
  const dualStack = version !== '1.18';
  const folder = scratch();
  const file = (name: string) => join(folder, name);
  const token = randomUUID();
  const [serving, clientCertificate] = await Promise.all([makeCertificate('api'), makeCertificate('client')]);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(file('sa.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(file('tokens.csv'), `${token},admin,admin,system:masters\n`);

  const etcdUrl = `http://127.0.0.1:${await freePort()}`;
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  const port = await freePort();
  const server = `https://127.0.0.1:${port}`;
  const api = createApi(server, serving.cert, token);
  const kubeconfigFor = (user: object) => writeKubeconfig({ server, 'certificate-authority': serving.certFile }, user);
  const kubeconfig = kubeconfigFor({ token });

  const startEtcd = () =>
    startProcess(toolPath('etcd'), [
      `--data-dir=${file('etcd')}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--unsafe-no-fsync',
    ]);

  let etcd = startEtcd();
  let apiServer: Child;

  /** Resolves once it is ready. */
  async function startApiServer(etcdHost = options.etcdHost ?? '127.0.0.1') {
    apiServer = launchApiServer(port, etcdUrl.replace('127.0.0.1', etcdHost));
    await untilReady(apiServer, api);
  }

  function launchApiServer(securePort: number, etcdServer: string, address = '127.0.0.1') {
    const args = [
      `--etcd-servers=${etcdServer}`,
      `--bind-address=${address}`,
      `--secure-port=${securePort}`,
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--service-cluster-ip-range=127.96.0.0/16${dualStack ? ',fd00:96::/112' : ''}`,
      `--tls-cert-file=${serving.certFile}`,
      `--tls-private-key-file=${serving.keyFile}`,
      `--client-ca-file=${clientCertificate.certFile}`,
      `--token-auth-file=${file('tokens.csv')}`,
      '--authorization-mode=RBAC',
      `--service-account-key-file=${file('sa.key')}`,
      `--service-account-signing-key-file=${file('sa.key')}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      // No controller runs here to make the default ServiceAccount.
      '--disable-admission-plugins=ServiceAccount',
      // It would listen on 8080 too, and refuse a port's appProtocol.
      ...(version === '1.18' ? ['--insecure-port=0', '--feature-gates=ServiceAppProtocol=true'] : []),
      ...(options.apiServerArgs ?? []),
    ];
    return startProcess(program, args, { env: { ...SERVER_ENV, ...options.apiServerEnv } });
  }

  async function untilReady(process: Child, client: Api) {
    const ready = async () => (await client.get('/readyz')) && client.get('/api/v1/namespaces/kube-system');
    const dead = () => [etcd, process].find((child) => !child.running());
    await until('kube-apiserver', () => dead() ?? ready(), 150_000, 100);
    if (dead()) throw new Error(`the rig did not start:\n${dead()?.output()}`);
  }

  /** Stops both servers while `change` works on the files of etcd. */
  async function whileStopped(change: () => void) {
    await apiServer.stop();
    await etcd.stop('SIGTERM');
    change();
    etcd = startEtcd();
    await startApiServer();
  }

  function restoreFiles() {
    rmSync(file('etcd'), { recursive: true });
    cpSync(file('backup'), file('etcd'), { recursive: true });
  }

  await startApiServer();
  return {
    /** Undefined for the current one. */
    version,
    dualStack,
    server,
    etcdUrl,
    token,
    api,
    kubeconfig,
    serving,
    clientCertificate,
    kubectl: (args: string[], input?: string) =>
      runProcess(toolPath('kubectl'), [`--kubeconfig=${kubeconfig}`, `--cache-dir=${file('cache')}`, ...args], {
        input,
      }),
    /** For other credentials, such as `{ token }`. */
    kubeconfigFor,
    startApiServer,
    launchApiServer,
    /** Another server of the same cluster, which reaches etcd at `etcdServer`. */
    async startSecondApiServer(etcdServer: string) {
      const secondPort = await freePort();
      const second = launchApiServer(secondPort, etcdServer);
      const url = `https://127.0.0.1:${secondPort}`;
      await untilReady(second, createApi(url, serving.cert, token));
      return { server: url, stop: () => second.stop() };
    },
    killApiServer: () => apiServer.stop(),
    apiServer: () => apiServer,
    apiServerRunning: () => apiServer.running(),
    backUp: () => whileStopped(() => cpSync(file('etcd'), file('backup'), { recursive: true })),
    /** Takes the store back to the last backup, revision and all. */
    restore: () => whileStopped(restoreFiles),
    /** The same beneath a kube-apiserver that keeps running. */
    async restoreEtcdAlone() {
      await etcd.stop();
      restoreFiles();
      etcd = startEtcd();
      await untilReady(apiServer, api);
    },
    async stop() {
      api.close();
      await Promise.all([apiServer.stop(), etcd.stop()]);
    },
  };
}
