// A control-plane host on which the docs' commands run as they are. It must be started through `runIsolated`: it
// writes to /etc, and listens on ports 53 and 10250.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import { clusterOf, PODS } from '../support/cluster.ts';
import { bareEnv } from '../support/controller.ts';
import { cloudNode, edgeNode } from '../support/objects.ts';
import { PROGRAM, ROOT } from '../support/paths.ts';
import { runProcess, scratch } from '../support/process.ts';
import { makeCertificate } from '../support/servers/certificates.ts';
import { startRig } from '../support/servers/rig.ts';
import { toolPath, unshare } from '../support/tools/tools.ts';
import { until } from '../support/wait.ts';
import { ISOLATED, SERVICE_RANGE } from './isolation.ts';
import { createPod, deletePod, READY, standInForWorkloads } from './workloads.ts';

export const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';
export const PATCHES = '/etc/kubernetes/patches';
export const TUNNEL = '10.96.0.20';
/** Nothing listens there. */
export const HOST_NAMESERVER = '127.0.0.2';
const MASTER = '127.1.0.1';

export const readManifest = () => parse(readFileSync(MANIFEST, 'utf8'));

function resolvConfOf({ nameservers, searches = ['.'], options = [] as Record<string, string>[] }) {
  const words = options.map(({ name, value }) => (value ? `${name}:${value}` : name));
  return [
    ...nameservers.map((ip) => `nameserver ${ip}`),
    `search ${searches.join(' ')}`,
    `options ${words.join(' ')}\n`,
  ].join('\n');
}

/** Stands in for a kubelet, or for the tunnel server in front of one. A pod's log says where it was read. */
async function serveLogs(address: string) {
  const server = createServer(await makeCertificate('kubelet'), ({ url }, response) => {
    // A connection that is kept would outlive a change of DNS.
    response.writeHead(url.startsWith('/containerLogs') ? 200 : 404, { Connection: 'close' }).end(address);
  });
  await once(server.listen(10250, address), 'listening');
}

/** A fresh clone's `deploy`, OpenYurt's manifests, and the programs that the docs call. */
function makeWorkFolder() {
  const folder = scratch();
  cpSync(join(ROOT, 'deploy'), join(folder, 'deploy'), { recursive: true });
  cpSync(join(ROOT, 'test/fixtures/openyurt'), folder, { recursive: true });
  for (const tool of ['helm', 'kubectl'] as const) symlinkSync(toolPath(tool), join(folder, tool));
  writeFileSync(join(folder, 'tunnel-dns-controller'), `#!/bin/sh\nexec '${process.execPath}' '${PROGRAM}' "$@"\n`, {
    mode: 0o755,
  });
  return folder;
}

export async function startHost() {
  assert.ok(process.env[ISOLATED], 'Run this through test/slow/manual.test.ts.');
  const folder = makeWorkFolder();
  // Our own /etc/resolv.conf is kube-apiserver's. Commands and pods get the host's.
  const hostResolvConf = join(folder, 'resolv.conf');
  writeFileSync(hostResolvConf, resolvConfOf({ nameservers: [HOST_NAMESERVER] }));
  mkdirSync(dirname(MANIFEST), { recursive: true });
  cpSync(join(ROOT, 'test/fixtures/kube-apiserver.yaml'), MANIFEST);

  const apiServerArgs = [`--service-cluster-ip-range=${SERVICE_RANGE}`];
  const [rig] = await Promise.all([startRig({ apiServerArgs }), serveLogs(TUNNEL), serveLogs(MASTER)]);
  const cluster = clusterOf(rig.api);
  cpSync(rig.kubeconfig, '/etc/kubernetes/admin.conf');

  let runningManifest = readFileSync(MANIFEST, 'utf8');
  /** As the kubelet does: a changed manifest restarts kube-apiserver, with its address types and its resolver. */
  async function syncStaticPod() {
    if (readFileSync(MANIFEST, 'utf8') === runningManifest) return;
    runningManifest = readFileSync(MANIFEST, 'utf8');
    const pod = parse(runningManifest);
    await rig.killApiServer();
    writeFileSync('/etc/resolv.conf', resolvConfOf(pod.spec.dnsConfig ?? { nameservers: [HOST_NAMESERVER] }));
    const flags = pod.spec.containers[0].command.filter((flag) => flag.startsWith('--kubelet-preferred'));
    apiServerArgs.splice(1, Infinity, ...flags);
    await rig.startApiServer();
    await deletePod(cluster, 'kube-apiserver-master');
    await createPod(cluster, 'kube-apiserver-master', pod, 'master');
  }
  const syncWorkloads = standInForWorkloads(rig, cluster, hostResolvConf);

  /** Lets the cluster work until `pending` is done, and for one more round. */
  async function whileWorking<T>(pending: Promise<T>) {
    const done = pending.then(
      () => true,
      () => true,
    );
    while (!(await Promise.race([done, delay(250)]))) await syncWorkloads();
    await syncStaticPod();
    await syncWorkloads();
    return pending;
  }

  /** Pastes commands into a shell. Returns all that they print. */
  async function run(commands: string, expectedStatus = 0) {
    console.log(`$ ${commands}`);
    const script = `mount --bind resolv.conf /etc/resolv.conf\n${commands}`;
    const env = bareEnv({ HOME: folder, KUBECONFIG: rig.kubeconfig, PATH: folder + delimiter + process.env.PATH });
    const shell = ['--mount', 'bash', '-e', '-o', 'pipefail', '-c', script];
    const { status, stdout, stderr } = await whileWorking(runProcess(unshare(), shell, { cwd: folder, env }));
    console.log(stdout + stderr);
    assert.equal(status, expectedStatus);
    return stdout + stderr;
  }

  async function addNode(node) {
    await cluster.create({ ...node, status: { ...node.status, ...READY } });
    const { name } = node.metadata;
    await createPod(
      cluster,
      `on-${name}`,
      { metadata: {}, spec: { containers: [{ name: 'app', image: 'app' }] } },
      name,
    );
  }
  const logOf = (node: string) => cluster.get(`${PODS}/on-${node}/log`);
  const eventually = (what: string, check: () => unknown) => whileWorking(until(what, check, 90_000, 250));
  let joins = 0;

  const master = cloudNode('master', MASTER);
  master.metadata.labels['node-role.kubernetes.io/control-plane'] = '';
  await addNode(master);
  await addNode(edgeNode('edge-1'));
  await run('kubectl apply --filename yurt-tunnel.yaml');

  return {
    cluster,
    run,
    eventually,
    write: (name: string, value: object) => writeFileSync(join(folder, name), stringify(value)),
    /** At the first try, `kubectl logs` reaches an edge node through the tunnel, and a cloud node directly. */
    async assertNamesResolve() {
      assert.deepEqual(await Promise.all(['edge-1', 'master'].map(logOf)), [TUNNEL, MASTER]);
    },
    /** Waits until a node that joins now can be reached. */
    async join() {
      const name = `joined-${++joins}`;
      await addNode(edgeNode(name));
      await eventually(`a record of ${name}`, async () => (await cluster.records())?.includes(name));
      await eventually(`the log on ${name}`, async () => (await logOf(name)) === TUNNEL);
    },
  };
}
