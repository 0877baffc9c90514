// Runs inside namespaces with no route out, where it may write /etc/resolv.conf and listen on port 53. It starts a
// real kube-apiserver again and again, wired by `setup apiserver`, and prints one line of JSON for each start.
import { Resolver } from 'node:dns/promises';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { readHostResolverManifests } from '../chart.ts';
import { clusterOf } from '../cluster.ts';
import { startController } from '../controller.ts';
import { cloudNode, controlPlane, edgeNode, trusted, tunnelService } from '../objects.ts';
import { scratch, startProcess } from '../process.ts';
import { toolPath } from '../tools/tools.ts';
import { until } from '../wait.ts';
import { controlPlaneHost, manifestWith } from '../wiring/control-plane-host.ts';
import { startRig } from './rig.ts';

const [resolvConf] = process.argv.slice(2);
const SITE_DNS = '127.0.0.2';
const HOSTS_RESOLV_CONF = `nameserver ${SITE_DNS}\nsearch first.example second.example\n`;
const SITE_COREFILE = `.:53 {
  bind ${SITE_DNS}
  template IN A {
    match ^etcd-1[.]second[.]example[.]$
    answer "{{ .Name }} 5 IN A 127.0.0.1"
    fallthrough
  }
  template ANY ANY {
    rcode NXDOMAIN
  }
}`;
const ETCD_NAMES = ['etcd-1', 'etcd-1.first.example', 'etcd-1.second.example'];

async function serve(corefile: string) {
  const path = join(scratch(), 'Corefile');
  writeFileSync(path, corefile);
  const dns = startProcess(toolPath('coredns'), ['-conf', path]);
  await until('CoreDNS', () => dns.output().includes('CoreDNS-'));
}

writeFileSync(resolvConf, HOSTS_RESOLV_CONF);
await serve(SITE_COREFILE);
const rig = await startRig();
const cluster = clusterOf(rig.api);
const hostResolver = readHostResolverManifests();
await cluster.create(
  ...hostResolver.objects,
  tunnelService(),
  controlPlane(cloudNode('cp-1', '127.1.0.1')),
  edgeNode('edge-1'),
);

// As the kubelet would: a mirror pod, and a resolv.conf with exactly the pod's dnsConfig.
const host = controlPlaneHost(manifestWith({ etcd: 'etcd-1' }), HOSTS_RESOLV_CONF);
const pod = parse((await host.setup(`--kubeconfig=${rig.kubeconfig}`)).stdout);
await cluster.create({ ...pod, spec: { ...pod.spec, nodeName: 'cp-1' } });
const { nameservers, searches, options } = pod.spec.dnsConfig;
const lines = [
  ...nameservers.map((address) => `nameserver ${address}`),
  `search ${searches.join(' ')}`,
  `options ${options.map(({ name, value }) => `${name}:${value}`).join(' ')}`,
];
writeFileSync(resolvConf, `${lines.join('\n')}\n`);

function askFirstNameserver(name: string) {
  const resolver = new Resolver();
  resolver.setServers([nameservers[0]]);
  return resolver.resolve4(name).catch((error) => error.code);
}

async function restart(when: string, etcdHost: string) {
  const answers = await Promise.all(['edge-1', ...ETCD_NAMES].map(askFirstNameserver));
  await rig.killApiServer();
  const start = performance.now();
  await rig.startApiServer(etcdHost);
  console.log(JSON.stringify({ when, answers, ms: Math.round(performance.now() - start) }));
}

const published = (name: string) => until(name, async () => Array.isArray(await askFirstNameserver(name)));

await restart('by IP', '127.0.0.1');
await restart('with nothing of ours', 'etcd-1');

const hostsFile = join(scratch(), 'hosts');
const inScratch = (text: string) => text.replace('/run/tunnel-dns/hosts', hostsFile);
const token = await cluster.tokenOf(hostResolver.pod.spec.serviceAccountName);
await startController({
  kubeconfig: rig.kubeconfigFor({ token }),
  args: hostResolver.pod.spec.containers[0].args.filter((flag) => !flag.includes('-bind-address')).map(inScratch),
});
await serve(inScratch(hostResolver.file('Corefile')));
await published('edge-1');
await restart('with all of ours', 'etcd-1');

const [short, ...withDomains] = ETCD_NAMES;
await cluster.create(
  trusted(edgeNode('kiosk', ['Hostname', short])),
  ...withDomains.map((name) => edgeNode(name)),
  edgeNode('last'),
);
await published('last');
await restart("after edge nodes claimed etcd's names", 'etcd-1');
await restart('by IP', '127.0.0.1');
process.exit();
