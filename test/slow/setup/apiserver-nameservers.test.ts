// Which nameservers `setup apiserver` chooses and drops, and what it warns of.
import { writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { readHostResolverManifests } from '../../support/chart.ts';
import { collectionOf, SERVICES } from '../../support/cluster.ts';
import { edgeNode, tunnelService } from '../../support/objects.ts';
import { test } from '../../support/test.ts';
import {
  controlPlaneHost as host,
  manifestWith,
  openYurtWiring,
  read,
} from '../../support/wiring/control-plane-host.ts';

const [HOST_RESOLVER, OURS, OLD] = ['127.0.10.53', '127.96.0.53', '127.96.0.77'];
const SITE = ['127.0.0.2', '127.0.0.3'];
const RESOLV_CONF = SITE.map((address) => `nameserver ${address}\n`).join('');
const NAMESERVER = `--nameserver=${HOST_RESOLVER}`;

const nameserversIn = ({ stdout }) => parse(stdout).spec.dnsConfig.nameservers;
const service = (name: string, clusterIP: string) => tunnelService({ clusterIP }, name);

function ourService() {
  const labels = { 'app.kubernetes.io/name': 'tunnel-dns-controller', 'app.kubernetes.io/component': 'dns' };
  const { metadata, ...fields } = service('dns', OURS);
  return { ...fields, metadata: { ...metadata, labels } };
}

async function createForTest(cluster, object) {
  await cluster.create(object);
  onTestFinished(() => cluster.delete(`${collectionOf(object)}/${object.metadata.name}`));
}
const installHostResolver = (cluster) => createForTest(cluster, readHostResolverManifests().find('DaemonSet'));

describe('the host resolver', () => {
  test('takes over an earlier wiring, which ends the warning about a reboot', async ({ cluster, rig }) => {
    const original = manifestWith({ etcd: 'etcd-1' });
    const { setup, manifest, nameservers } = host(original, RESOLV_CONF);
    await cluster.create(ourService());
    const first = await setup(`--kubeconfig=${rig.kubeconfig}`, '--write', '--force');
    expect(first.stderr).toMatch(/warning: .*etcd-1.* after a reboot.*hostResolver.enabled=true/);
    expect(nameservers()).toEqual([OURS, ...SITE]);

    await installHostResolver(cluster);
    expect((await setup(`--kubeconfig=${rig.kubeconfig}`, '--write', '--force')).stderr).not.toContain('reboot');
    expect(nameservers()).toEqual([HOST_RESOLVER, ...SITE]);
    await setup('--undo', '--write');
    expect(read(manifest)).toBe(original);
  });

  test('replaces our Service where that was entered by hand', async ({ cluster, rig }) => {
    await cluster.create(ourService());
    await installHostResolver(cluster);
    const { setup } = host(manifestWith({ spec: openYurtWiring(OURS) }), RESOLV_CONF);
    expect(nameserversIn(await setup(`--kubeconfig=${rig.kubeconfig}`))).toEqual([HOST_RESOLVER, ...SITE]);
  });

  test("is not chosen for a pod outside the host's network", async ({ cluster, rig }) => {
    await cluster.create(ourService());
    await installHostResolver(cluster);
    const { setup } = host(manifestWith().replace('hostNetwork: true', 'hostNetwork: false'));
    expect(nameserversIn(await setup(`--kubeconfig=${rig.kubeconfig}`))).toEqual([OURS]);
  });

  test('is not needed by a user who may only list Services', async ({ cluster, rig }) => {
    const kubectl = (words: string) => rig.kubectl(['--namespace=kube-system', 'create', ...words.split(' ')]);
    await kubectl('role services --verb=list --resource=services');
    await kubectl('rolebinding services --role=services --serviceaccount=kube-system:reader');
    await kubectl('serviceaccount reader');
    await cluster.create(ourService());
    const kubeconfig = rig.kubeconfigFor({ token: await cluster.tokenOf('reader') });
    const setup = () => host(manifestWith(), RESOLV_CONF).setup(`--kubeconfig=${kubeconfig}`);
    await expect.poll(async () => (await setup()).status).toBe(0);
    const result = await setup();
    expect([nameserversIn(result)[0], result.stderr]).toEqual([OURS, expect.stringMatching(/warning: .*daemonsets/)]);
  });
});

test.for([
  [OURS, manifestWith({ flags: ['--etcd-servers-overrides=/events#https://events:2379'] }), true],
  [HOST_RESOLVER, manifestWith({ etcd: 'etcd-1', spec: openYurtWiring(OLD) }), true],
  ['127.0.0.9', manifestWith({ etcd: 'etcd-1' }), false],
  [OURS, manifestWith({ etcd: 'localhost' }), false],
  [OURS, manifestWith({ etcd: 'etcd-1', spec: '  hostAliases: [{ip: 127.0.0.1, hostnames: [etcd-1]}]\n' }), false],
])(
  'the warning about a reboot needs a ClusterIP and a name that DNS answers: %#',
  async ([nameserver, text, warns]) => {
    const { status, stderr } = await host(text).setup(`--nameserver=${nameserver}`);
    expect([status, stderr.includes('after a reboot')]).toEqual([0, warns]);
  },
);

test('each search domain that is dropped is named', async () => {
  const domains = ['a', 'b', 'c', 'd', 'e', 'f'].map((label) => `${label}.example`);
  const resolvConf = `${RESOLV_CONF}search svc.cluster.local bad_.example ${domains.join(' ')} seventh.example`;
  const { stdout, stderr } = await host(manifestWith(), resolvConf).setup(NAMESERVER);
  expect(parse(stdout).spec.dnsConfig.searches).toEqual(domains);
  const named = Array.from(stderr.matchAll(/dropped the search domain "(.*?)"/g), ([, domain]) => domain);
  expect(named).toEqual(['svc.cluster.local', 'bad_.example', 'seventh.example']);
});

describe("OpenYurt's own DNS", () => {
  const original = manifestWith({ spec: openYurtWiring(OLD) });

  test.for(['yurt-tunnel-dns', 'raven-proxy-dns'])('%s is dropped, and stays out', async (name, { cluster, rig }) => {
    await cluster.create(ourService(), service(name, OLD));
    const { setup, manifest, nameservers } = host(original, RESOLV_CONF);
    expect((await setup(`--kubeconfig=${rig.kubeconfig}`, '--write', '--force')).stderr).toContain(
      `no longer asks ${OLD}`,
    );
    expect(nameservers()).toEqual([OURS, ...SITE]);

    await cluster.delete(`${SERVICES}/${name}`);
    expect((await setup(NAMESERVER, '--write', '--force')).stderr).toContain(`It no longer asks ${OURS}.`);
    expect(nameservers()).toEqual([HOST_RESOLVER, ...SITE]);
    const undone = await setup('--undo', '--write');
    expect(undone.stderr).toContain(`warning: The undo restores the nameserver ${OLD}, which does not answer`);
    expect([undone.status, read(manifest)]).toEqual([0, original]);
  });

  test('is dropped from an earlier wiring once it is deleted, unlike another Service', async ({ cluster, rig }) => {
    const { setup, nameservers } = host(original, RESOLV_CONF);
    await setup(NAMESERVER, '--write', '--force');
    await cluster.create(service('kube-dns', OLD));
    await setup(NAMESERVER, `--kubeconfig=${rig.kubeconfig}`, '--write', '--force');
    expect(nameservers()).toEqual([HOST_RESOLVER, OLD, SITE[0]]);
    await cluster.delete(`${SERVICES}/kube-dns`);
    await setup(NAMESERVER, `--kubeconfig=${rig.kubeconfig}`, '--write', '--force');
    expect(nameservers()).toEqual([HOST_RESOLVER, ...SITE]);
  });

  test('can be named where there is no cluster', async () => {
    const { setup } = host(original, RESOLV_CONF);
    const [advice] = /--drop-nameserver [\d.]+\d/.exec((await setup(NAMESERVER)).stderr);
    expect(nameserversIn(await setup(NAMESERVER, ...advice.split(' ')))).toEqual([HOST_RESOLVER, ...SITE]);
    expect((await setup(NAMESERVER, '--drop-nameserver=127.96.0.78')).stderr).toContain('127.96.0.78 is not among');
    expect((await setup(NAMESERVER, `--drop-nameserver=${HOST_RESOLVER}`)).status).toBe(2);
  });
});

test('with no cluster, the error offers admin.conf and --nameserver, which needs none', async () => {
  const { setup, root } = host();
  const { status, stderr } = await setup();
  expect([status, stderr]).toEqual([
    2,
    expect.stringMatching(/--kubeconfig \/etc\/kubernetes\/admin.conf.*--nameserver/),
  ]);
  expect(await setup(`--kubeconfig=${root}/missing`)).toMatchObject({
    stderr: expect.stringContaining('--nameserver'),
  });
  expect(await setup(`--kubeconfig=${root}/missing`, NAMESERVER)).toMatchObject({ status: 0 });
});

test('with --nameserver, an exec plugin may take its time, and is named if it fails', async ({ rig }) => {
  const { setup, root } = host();
  const config = parse(read(rig.kubeconfig));
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'sleep', args: ['11'] };
  config.users[0].user = { exec };
  writeFileSync(`${root}/admin.conf`, JSON.stringify(config));
  const said = expect.stringMatching(/going on without the cluster: .*the exec plugin "sleep" printed no/);
  expect(await setup(NAMESERVER)).toMatchObject({ status: 0, stderr: said });
});

describe('what the pod could resolve before', () => {
  test.for([
    ['no nameserver', 'search corp.example\n'],
    ['a comment in Latin-1', Buffer.from('# f\u00fcr alle\nnameserver 127.0.0.53\nsearch corp.example\n', 'latin1')],
  ])('the search domains of a resolv.conf with %s stay', async ([, text]) => {
    expect((await host(manifestWith(), text).setup(NAMESERVER)).stdout).toMatch(/searches:\s+- corp\.example\n/);
  });

  test("a pod that asked the cluster's DNS is told what it loses", async () => {
    const { setup } = host(manifestWith({ spec: '  dnsPolicy: ClusterFirstWithHostNet\n' }));
    expect((await setup('--nameserver=127.0.10.53')).stderr).toMatch(/warning: .*cluster's DNS.*hostAliases/);
  });
});

describe('what else in the pod can defeat the wiring', () => {
  const withProxy = (noProxy: string) =>
    manifestWith({
      container: `    env:\n    - {name: HTTPS_PROXY, value: "http://me:secret@127.0.0.1:1"}\n    - {name: NO_PROXY, value: "${noProxy}"}\n`,
    });

  test('HTTPS_PROXY, until its fix is followed', async ({ cluster, rig }) => {
    await cluster.create(ourService(), edgeNode('edge-1', ['Hostname', 'kiosk']), edgeNode('a.site.example'));
    const warningsFor = async (noProxy: string, flag = `--kubeconfig=${rig.kubeconfig}`) =>
      (await host(withProxy(noProxy)).setup(flag)).stderr;
    const warning = await warningsFor('127.0.0.0/8');
    expect(warning).toMatch(/warning: .*HTTPS_PROXY.*kiosk/);
    expect(warning).not.toContain('secret');
    const [, entries] = /add (\S+) to NO_PROXY/.exec(warning);
    expect(await warningsFor(`127.0.0.0/8,${entries}`)).not.toContain('warning');
    expect(await warningsFor('127.0.0.0/8', NAMESERVER)).toMatch(/warning: .*HTTPS_PROXY.*NO_PROXY/);
    expect(await warningsFor('*', NAMESERVER)).not.toContain('warning');
  });
});
