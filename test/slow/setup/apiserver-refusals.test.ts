// What `setup apiserver --write` refuses. It runs in namespaces with no route out, beside a real CoreDNS on port 53.
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { CONFIG_MAPS } from '../../support/cluster.ts';
import { bareEnv } from '../../support/controller.ts';
import { cloudNode, configMap, controlPlane, edgeNode, ready, TUNNEL_IP } from '../../support/objects.ts';
import { PROGRAM } from '../../support/paths.ts';
import { runProcess, scratch, startProcess } from '../../support/process.ts';
import { test } from '../../support/test.ts';
import { toolPath, unshare } from '../../support/tools/tools.ts';
import { until } from '../../support/wait.ts';
import { controlPlaneHost, manifestWith, openYurtWiring, read } from '../../support/wiring/control-plane-host.ts';

const [OURS, SERVICE, SITE, DROPS] = ['127.0.10.53', '127.96.0.53', '127.0.0.2', '127.0.0.3'];
/** These know only the site's zone. The first refuses other names, and the second ignores them. */
const ZONE_ONLY = ['127.0.0.5', '127.0.0.6'];
const WIRING = 'tunnel-dns-controller-wiring';
/** What an agent waits for once its check has passed, since no kube-apiserver has the manifest's port. */
const PASSED = 'apiserver_not_ready';
const HOST_IP = '192.0.2.1';
const RESOLV_CONF = `nameserver ${SITE}\nsearch site.example\n`;
const COREFILE = `.:53 {
  bind ${OURS} ${SERVICE}
  hosts /dev/null {
    ${TUNNEL_IP} edge-1 custom-1 cp-1 shop-9 db.site.example
    127.1.0.2 cloud-1
    127.1.0.3 cp-2
  }
}
.:53 {
  bind ${SITE}
  template IN A {
    match ^((ip-3|cp-1|cp-2|db|edge-1|kiosk)[.]site[.]example|etcd-1[.]cluster[.]local|shop-1)[.]$
    answer "{{ .Name }} 5 IN A 127.1.0.3"
    fallthrough
  }
  template ANY ANY {
    rcode NXDOMAIN
  }
}
site.example:53 {
  bind ${ZONE_ONLY.join(' ')}
  forward . ${SITE}
}
.:53 {
  bind ${DROPS} ${ZONE_ONLY[1]}
  erratic {
    drop 1
  }
}`;
const ENTER = `PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip addr add ${HOST_IP} dev lo && mount --bind "$2" /etc/hosts && exec "$0" -conf "$1"`;
const RELAY = `const net = require('node:net'), [port, path, address] = process.argv.slice(1);
  net.createServer((a) => a.on('error', () => {}).pipe(net.connect(path).on('error', () => {})).pipe(a))
    .listen(port, address, () => console.log('listening'))`;

/** A host in new namespaces. With `rig`, its API server is reached there too, at each of `apiAt`. */
async function isolatedHost({
  text = manifestWith(),
  hosts = '',
  resolvConf = RESOLV_CONF,
  rig,
  apiAt = ['127.0.0.1'],
} = {}) {
  const [corefile, hostsFile, path] = ['Corefile', 'hosts', 'api'].map((name) => join(scratch(), name));
  writeFileSync(corefile, COREFILE);
  writeFileSync(hostsFile, `127.0.0.1 localhost\n${hosts}`);
  const dns = startProcess(unshare(), ['-rmn', 'sh', '-c', ENTER, toolPath('coredns'), corefile, hostsFile]);
  onTestFinished(() => void dns.stop());
  await until('CoreDNS', () => dns.output().includes('CoreDNS-'));
  const node = [`--target=${dns.pid}`, '--user', '--net', '--mount', '--preserve-credentials', process.execPath];
  const host = controlPlaneHost(text, resolvConf, (args) =>
    runProcess('nsenter', [...node, PROGRAM, ...args], { env: bareEnv() }),
  );
  if (rig) {
    const { port } = new URL(rig.server);
    const outer = createServer((socket) => {
      const api = connect(Number(port), '127.0.0.1').on('error', () => {});
      socket
        .on('error', () => {})
        .pipe(api)
        .pipe(socket);
    });
    await once(outer.listen(path), 'listening');
    onTestFinished(() => void outer.close());
    for (const address of apiAt) {
      const inner = startProcess('nsenter', [...node, '--eval', RELAY, port, path, address]);
      onTestFinished(() => void inner.stop());
      await until('the relay', () => inner.output().includes('listening'));
    }
    cpSync(rig.kubeconfig, join(host.root, 'admin.conf'));
  }
  function startAgent(...args: string[]) {
    const files = { manifest: host.manifest, 'kubeadm-patches': host.patches };
    Object.assign(files, { 'resolv-conf': join(host.root, 'resolv.conf'), kubeconfig: join(host.root, 'admin.conf') });
    const flags = [...Object.entries(files).map(([flag, file]) => `--${flag}=${file}`), ...args];
    const command = [...node, PROGRAM, 'agent', '--quiet-period=0', '--poll-period=100ms', ...flags];
    const agent = startProcess('nsenter', command, { env: bareEnv() });
    onTestFinished(() => void agent.stop());
  }
  return { ...host, startAgent, write: (...args) => host.setup('--write', `--nameserver=${OURS}`, ...args) };
}

const idsIn = ({ stderr }) => Array.from(stderr.matchAll(/\[(\w+)\]$/gm), ([, id]) => id);
const alias = (ip: string, name: string) => `  hostAliases: [{ip: ${ip}, hostnames: [${name}]}]\n`;
const proxy = (noProxy: string) =>
  `    env: [{name: HTTPS_PROXY, value: "http://127.0.0.1:1"}, {name: NO_PROXY, value: "${noProxy}"}]\n`;

function withEgress(protocol: string) {
  const folder = scratch();
  const config = `egressSelections: [{name: cluster, connection: {proxyProtocol: ${protocol}}}]`;
  writeFileSync(join(folder, 'egress.yaml'), config);
  const flags = ['--egress-selector-config-file=/etc/ssl/certs/egress.yaml'];
  return manifestWith({ flags }).replace('  path: /etc/ssl/certs', `  path: ${folder}`);
}

const etcdByName = manifestWith({ etcd: 'etcd-1' });

test.for<[string, string, object]>([
  ['nameserver_silent', DROPS, {}],
  ['nameserver_silent', '127.0.0.4', {}],
  ['nameserver_silent', 'fd00::53', {}],
  ['nameserver_unreachable', OURS, { text: manifestWith().replace('hostNetwork: true', 'hostNetwork: false') }],
  ['cluster_ip_before_etcd', SERVICE, { text: etcdByName }],
  ['etcd_unresolvable', OURS, { text: etcdByName, resolvConf: '' }],
  [
    'etcd_unresolvable',
    OURS,
    { text: manifestWith({ etcd: 'a.b.svc', spec: '  dnsPolicy: ClusterFirstWithHostNet\n' }) },
  ],
  ['etcd_unresolvable', OURS, { text: etcdByName, resolvConf: `nameserver ${SITE}\nsearch cluster.local` }],
  ['etcd_unresolvable', OURS, { text: manifestWith({ etcd: 'cp-1' }) }],
  ['etcd_unresolvable', OURS, { text: manifestWith({ etcd: 'db' }) }],
  ...ZONE_ONLY.map((address): [string, string, object] => [
    'etcd_unresolvable',
    OURS,
    { text: manifestWith({ etcd: 'db.site.example' }), resolvConf: `nameserver ${address}` },
  ]),
  ['nameserver_silent', ZONE_ONLY[0], {}],
  ['hosts_entry', OURS, { hosts: '127.168.1.2  Edge-1.cluster.local EDGE-1 # kubekey\r\n' }],
  ['hosts_entry', OURS, { text: manifestWith({ spec: alias('127.168.1.2', 'edge-1') }) }],
  ['https_proxy', OURS, { text: manifestWith({ container: proxy('localhost,127.0.0.0/8,.svc') }) }],
  ['egress_proxy', OURS, { text: withEgress('GRPC') }],
  ['resolv_conf_mounted', OURS, { text: manifestWith().replace('Path: /etc/ssl/certs', 'Path: /etc/resolv.conf') }],
])('%s: nothing is written without --force (%#)', async ([id, address, options]) => {
  const { setup, force, manifest, backups, patches, nameservers } = await isolatedHost(options);
  const [original, nameserver] = [read(manifest), `--nameserver=${address}`];
  const refused = await setup(nameserver, '--write', `--kubeadm-patches=${patches}`);
  expect([refused.status, idsIn(refused)]).toEqual([2, [id]]);
  expect([read(manifest), existsSync(backups), existsSync(patches)]).toEqual([original, false, false]);

  expect((await setup(nameserver)).status).toBe(0);
  expect([(await force(nameserver)).status, nameservers()[0]]).toEqual([0, address]);
  expect([(await setup('--undo', '--write')).status, read(manifest)]).toEqual([0, original]);
});

test.for<[string, string, object]>([
  ['a nameserver that says NXDOMAIN', SITE, {}],
  ["a ClusterIP, with etcd's name in /etc/hosts", SERVICE, { text: etcdByName, hosts: '127.0.0.1 etcd-1\n' }],
  ["etcd under the host's search domain", OURS, { text: manifestWith({ etcd: 'ip-3' }) }],
  ['etcd on a node whose record is right', OURS, { text: manifestWith({ etcd: 'cp-2' }) }],
  [
    "etcd's address in hostAliases, as advised",
    OURS,
    { text: manifestWith({ etcd: 'cp-1', spec: alias('127.1.0.3', 'cp-1') }) },
  ],
  ['a cloud node in /etc/hosts', OURS, { hosts: '127.0.1.1 cloud-1\n# 127.168.1.2 edge-1\n' }],
  ['an entry that leads to the tunnel', OURS, { hosts: `${TUNNEL_IP} edge-1\n` }],
  ['a NO_PROXY that may cover the nodes', OURS, { text: manifestWith({ container: proxy('.site.example') }) }],
  ['direct egress', OURS, { text: withEgress('Direct') }],
])('%s is no reason to refuse', async ([, address, options]) => {
  const { setup, nameservers } = await isolatedHost(options);
  const { status, stderr } = await setup(`--nameserver=${address}`, '--write');
  expect([status, nameservers()?.[0]], stderr).toEqual([0, address]);
});

test('a later patch that sets the nameservers is refused', async () => {
  const { write, patches } = await isolatedHost();
  mkdirSync(patches);
  writeFileSync(join(patches, 'kube-apiserver.yaml'), 'spec: {dnsConfig: {nameservers: [127.96.0.77]}}');
  expect(idsIn(await write(`--kubeadm-patches=${patches}`))).toEqual(['patch_overridden']);
});

test('a copy of the manifest beside it is refused, except with --force or --undo', async () => {
  const { write, setup, manifest } = await isolatedHost();
  cpSync(manifest, `${manifest}.bak`);
  expect(idsIn(await write())).toEqual(['duplicate_manifest']);
  const warned = { status: 0, stderr: expect.stringMatching(/warning: .*\.bak defines the same pod/) };
  expect(await write('--force')).toMatchObject(warned);
  expect(await setup('--undo', '--write')).toMatchObject(warned);
});

test('so is a link to a copy, but not a link to the manifest itself', async () => {
  const { write, manifest, root } = await isolatedHost();
  symlinkSync(manifest, `${manifest}.link`);
  cpSync(manifest, join(root, 'copy'));
  symlinkSync(join(root, 'copy'), `${manifest}.old`);
  expect((await write()).stderr.match(/\S+(?= defines the same pod)/g)).toEqual([`${manifest}.old`]);
  // The advice to move the link's target would leave no manifest.
  expect((await write(`--manifest=${manifest}.link`)).stderr).not.toContain(`${manifest} defines`);
});

test.for(['+json.yaml', '0+json.yaml'])('our patch with an operation added stays as it is: %s', async (suffix) => {
  const { write, setup, patches, manifest, nameservers } = await isolatedHost();
  const [original, file] = [read(manifest), join(patches, `kube-apiserver${suffix}`)];
  await write(`--kubeadm-patches=${patches}`);
  renameSync(join(patches, 'kube-apiserver+json.yaml'), file);
  const own = { op: 'add', path: '/spec/containers/0/command/-', value: '--v=2' };
  const edited = read(file) + stringify([own]);
  writeFileSync(file, edited);
  const refused = await setup('--write', `--nameserver=${SERVICE}`);
  expect([refused.status, idsIn(refused), nameservers()[0]]).toEqual([2, ['patch_edited'], OURS]);

  const { status, stderr } = await setup('--undo', '--write');
  expect([status, read(manifest), read(file)]).toEqual([0, original, edited]);
  expect(stderr.match(/^.*patch.*$/gm)).toEqual([expect.stringContaining(file)]);
  const left = parse(edited).filter(({ path, value }) => !stderr.includes(path.includes('/command/') ? value : path));
  expect(left).toEqual([own]);
  writeFileSync(file, stringify(left));
  expect((await write()).status).toBe(0);
});

test('--undo warns of a nameserver that it brings back and that does not answer', async () => {
  for (const [address, warns] of [
    [SITE, false],
    [ZONE_ONLY[0], false],
    ['127.0.0.4', true],
  ] as const) {
    const { write, setup } = await isolatedHost({ text: manifestWith({ spec: openYurtWiring(address) }) });
    await write();
    const { status, stderr } = await setup('--undo', '--write');
    expect([status, stderr.includes('does not answer')]).toEqual([0, warns]);
  }
});

test("an address that is not this host's is not waited for", async () => {
  const { write } = await isolatedHost({ text: manifestWith({ flags: ['--bind-address=192.0.2.2'] }) });
  const said = expect.stringContaining('No kube-apiserver answered');
  expect(await write('--timeout=5m')).toMatchObject({ status: 0, stderr: said });
});

test.for<[string, string[], RegExp]>([
  ['valueFrom: {fieldRef: {fieldPath: status.hostIP}}', [HOST_IP], /did not restart.*restored/],
  ['value: 127.0.0.9', ['127.0.0.9', HOST_IP], /did not restart.*restored/],
  ['valueFrom: {fieldRef: {fieldPath: status.hostIP}}', [HOST_IP, '127.0.0.1'], /several addresses.*--timeout 0/],
])('a --bind-address from a variable is waited for: %s at %s', async ([source, apiAt, said], { rig }) => {
  const text = manifestWith({
    flags: ['--bind-address=$(IP)'],
    container: `    env: [{name: IP, ${source}}]\n`,
  }).replace('--secure-port=6443', `--secure-port=${new URL(rig.server).port}`);
  const { write, manifest } = await isolatedHost({ text, rig, apiAt });
  expect(await write('--timeout=2s')).toMatchObject({ status: 2, stderr: expect.stringMatching(said) });
  expect(read(manifest)).toBe(text);
});

describe("with the cluster, read through kubeadm's admin.conf", () => {
  test('the Ready nodes that nothing resolves are named', async ({ cluster, rig }) => {
    const named = (name: string, hostname: string) => cloudNode(name, '127.1.0.3', ['Hostname', hostname]);
    const fine = [
      edgeNode('edge-1'),
      named('by-search', 'ip-3'),
      named('by-file', 'in-file'),
      named('by-ip', '127.1.0.3'),
    ];
    const lost = [named('lost-1', 'ip-4'), named('lost-2', 'two\u001b words')];
    await cluster.create(...[...fine, ...lost].map(ready), named('offline', 'ip-5'));
    const { write } = await isolatedHost({ rig, hosts: '127.1.0.3 in-file\n' });
    const refused = await write();
    expect(idsIn(refused)).toEqual(['node_unresolvable']);
    expect(refused.stderr).toContain(': lost-1 ("ip-4"), lost-2 ("two\\u001b words").');

    for (const { metadata } of lost) await cluster.delete(`/api/v1/nodes/${metadata.name}`);
    expect((await write()).status).toBe(0);
  });

  test('only the wrong lines of /etc/hosts are named, whatever selects the tunnelled nodes', async ({
    cluster,
    rig,
  }) => {
    const own = hostname().toLowerCase();
    const direct = [controlPlane(cloudNode('cp-1', '127.2.0.1')), cloudNode('cp-2', '127.2.0.1', '127.1.0.3')];
    direct.push(cloudNode('no-ip', ['Hostname', 'no-ip']));
    const tunnelled = [cloudNode('custom-1', '127.2.0.1'), edgeNode('edge-1'), edgeNode('unpublished')];
    await cluster.create(cloudNode('cloud-1', '127.1.0.2'), cloudNode(own, '127.1.0.9'), ...direct, ...tunnelled);
    const hosts = `127.2.0.1 cloud-1 cp-1 cp-2 custom-1 edge-1 no-ip unpublished ${own}\n`;
    const { stderr } = await (await isolatedHost({ rig, hosts })).write();
    expect(stderr).toMatch(/Calls to cloud-1, custom-1, edge-1 would.*Remove.*\n.*Calls to unpublished would/);
  });

  test("a line that a node's Hostname happens to match is not to be removed", async ({ cluster, rig }) => {
    const claims = [edgeNode('shop-9', ['Hostname', 'localhost']), cloudNode('a', '127.1.0.2', ['Hostname', 'lb'])];
    await cluster.create(edgeNode('edge-1'), ...claims);
    const refused = await (await isolatedHost({ rig, hosts: '127.2.0.1 lb\n' })).write();
    expect([idsIn(refused), refused.stderr]).toEqual([['hosts_entry'], expect.stringMatching(/localhost, lb .*Keep/)]);
    expect(refused.stderr).not.toContain('Remove');
  });

  test.for(ZONE_ONLY)('a nameserver that knows only its zone resolves nodes: %s', async (address, { cluster, rig }) => {
    await cluster.create(edgeNode('edge-1'), ready(cloudNode('ip-3.site.example', '127.1.0.3')));
    const { status, stderr } = await (await isolatedHost({ rig, resolvConf: `nameserver ${address}` })).write();
    expect(status, stderr).toBe(0);
  });

  test.for<[string, string, string, string]>([
    ['a Hostname that nothing resolves', 'nobody-knows', '*', PASSED],
    ['a Hostname in /etc/hosts', 'localhost', '*', PASSED],
    ['a Hostname outside NO_PROXY', 'cloud-1', 'cp-2,edge-1', PASSED],
    ['a proxy for the control plane too', 'cloud-1', 'edge-1', 'https_proxy'],
  ])('after an upgrade, the agent meets %s', async ([, name, noProxy, expected], { cluster, rig }) => {
    const nodes = [controlPlane(cloudNode('cp-2', '127.1.0.3')), edgeNode('edge-1'), edgeNode('a', ['Hostname', name])];
    await cluster.create(...nodes.map(ready), configMap(WIRING));
    const text = manifestWith({ container: proxy(noProxy) });
    const { force, manifest, patches, startAgent } = await isolatedHost({ rig, text });
    await force(`--nameserver=${OURS}`, `--kubeadm-patches=${patches}`);
    writeFileSync(manifest, text);
    startAgent('--node=cp-2');
    const reason = async () => JSON.parse((await cluster.get(`${CONFIG_MAPS}/${WIRING}`)).data['cp-2']).reason;
    await expect.poll(reason).toMatch(/^(?!installing)/);
    expect(await reason()).toBe(expected);
  });

  test.for(['edge-1', 'shop-1'])("the site's DNS is refused, though it knows %s", async (name, { cluster, rig }) => {
    await cluster.create(ready(edgeNode(name, '127.1.0.3')));
    const { setup } = await isolatedHost({ rig });
    expect(idsIn(await setup('--write', `--nameserver=${SITE}`))).toEqual(['nameserver_without_records']);
  });

  test('a tunnelled node whose Hostname only the site knows gets a warning', async ({ cluster, rig }) => {
    const nodes = [edgeNode('edge-1'), edgeNode('shop-9', ['Hostname', 'kiosk']), cloudNode('ip-3', '127.1.0.3')];
    await cluster.create(...nodes.map(ready));
    const { status, stderr } = await (await isolatedHost({ rig })).write();
    expect(status, stderr).toBe(0);
    expect(stderr).toMatch(/warning: .*bypass the tunnel.*: shop-9 \("kiosk"\)\. .*kubectl label node/);
  });
});
