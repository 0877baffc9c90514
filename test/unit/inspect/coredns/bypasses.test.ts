import { expect, test } from 'vitest';
import { bypassConfigMaps, findBypasses } from '../../../../src/inspect/coredns/bypasses.ts';
import { toWorkload } from '../../../../src/inspect/pods/programs.ts';
import { nodeLocalDns } from '../../../support/wiring/corefiles.ts';
import { COREFILE, HOSTS, IMPORTS, NAMES } from '../../../support/wiring/imported-zones.ts';

const RECORDS = { name: 'records', key: 'tunnel-nodes' };
const MOUNTS = { coredns: '/etc/coredns', custom: '/etc/coredns/custom', records: '/etc/tunnel-dns' };

function deployment(name, labels, spec) {
  const template = { metadata: { labels }, spec };
  return toWorkload('Deployment', { metadata: { name, namespace: 'kube-system' }, spec: { template } });
}
const service = (clusterIP, selector) => ({ spec: { clusterIP, selector, ports: [{ port: 53 }] } });

const coreDns = deployment(
  'coredns',
  { 'k8s-app': 'kube-dns' },
  {
    containers: [
      {
        name: 'coredns',
        args: ['-conf', '/etc/coredns/Corefile'],
        volumeMounts: Object.entries(MOUNTS).map(([name, mountPath]) => ({ name, mountPath })),
      },
    ],
    volumes: Object.keys(MOUNTS).map((name) => ({ name, projected: { sources: [{ configMap: { name } }] } })),
  },
);
const ours = deployment('ours', { 'app.kubernetes.io/name': 'tunnel-dns-controller' }, { containers: [] });
const services = [service('127.96.0.10', coreDns.podLabels), service('127.96.0.53', ours.podLabels)];

function bypasses({ custom = {}, Corefile = COREFILE, cache, names = NAMES, dns = coreDns }) {
  const workloads = [coreDns, ours, ...(cache ? [toWorkload('DaemonSet', cache.daemonSet)] : [])];
  const data = { coredns: { Corefile }, custom, records: {}, 'node-local-dns': { Corefile: cache?.Corefile } };
  const configMaps = new Map(bypassConfigMaps(coreDns, workloads).map((name) => [name, data[name]]));
  return findBypasses(dns, { workloads, services, configMaps }, RECORDS, names);
}
const taken = (options) => NAMES.filter((name) => bypasses(options).some(({ cause }) => cause.includes(` ${name}`)));

test.for(IMPORTS)('an import of %s', ([, custom, names]) => {
  expect(taken({ custom })).toEqual(names);
});

test.for([
  ['is on another port', 'site.example:5353 {\n}'],
  ['is for TLS', 'tls://site.example:53 {\n}'],
  ['forwards to our DNS Service', 'site.example {\nforward . 127.96.0.53:53\n}'],
  ['imports itself', 'import *.server'],
  ['does not parse', 'site.example {'],
])('nothing is taken by a file that %s', ([, text]) => {
  expect(bypasses({ custom: { 'a.server': text } })).toEqual([]);
});

const view = (expressions, zone = '.', plugins = 'whoami') =>
  `${zone} {\nview inner {\n${[expressions]
    .flat()
    .map((each) => `expr ${each}\n`)
    .join('')}}\n${plugins}\n}\n`;
const [EDGE, SITE, OFFSITE] = NAMES;

// The CoreDNS of the tests is older than the view plugin, so these rows follow its manual.
test.for([
  ["name() == 'edge-1.'", [EDGE]],
  ["name() != 'edge-1.'", [SITE, OFFSITE]],
  ["name() == 'www.example.'", []],
  ["name() matches '^till\\\\.site\\\\.'", [SITE]],
  ["name() endsWith '.site.example.' || name() startsWith 'edge'", [EDGE, SITE]],
  ["not (name() contains 'site' or name() == '(a || b')", [EDGE]],
  ["name() not in ['edge-1.', 'till.site.example.']", [OFFSITE]],
  ["type() in ['A', 'AAAA']", NAMES],
  ["type() == 'SRV'", []],
  ["incidr(client_ip(), '127.0.0.0/24')", NAMES],
  ["!incidr(client_ip(), '127.0.0.0/24')", NAMES],
  ["incidr(client_ip(), '127.0.0.0/24') && name() == 'www.example.'", []],
  ["type() == 'TXT' && name() == 'a.' || name() == 'edge-1.'", [EDGE]],
  [["name() contains 'till'", "name() contains 'off'"], [OFFSITE]],
])('a view of %s', ([expressions, names]) => {
  expect(taken({ Corefile: view(expressions) + COREFILE })).toEqual(names);
});

test('a view takes nothing if it has the records, comes too late, or leaves the nodes of its zone out', () => {
  const clients = "client_ip() == '127.0.0.9'";
  expect(bypasses({ Corefile: view(clients, '.', HOSTS) + COREFILE })).toEqual([]);
  expect(bypasses({ Corefile: COREFILE + view(clients) })).toEqual([]);
  expect(bypasses({ custom: { 'a.server': view("name() == 'www.site.example.'", 'site.example') } })).toEqual([]);
  expect(bypasses({ Corefile: view(clients) + COREFILE, names: [] })).toEqual([]);
});

test('the clients that a view with the records leaves out are named, and so is a view without them', () => {
  const clients = "client_ip() == '127.0.0.9'";
  expect(taken({ Corefile: `${view(clients, '.', HOSTS)}. {\n}` })).toEqual(NAMES);
  expect(bypasses({ Corefile: view(clients) + COREFILE })).toMatchObject([
    { cause: expect.stringContaining('view "inner"') },
  ]);
});

test('a pattern that would backtrack for ever is given up', () => {
  const custom = { 'a.override': 'rewrite name regex ^(a+)+b other.test' };
  expect(bypasses({ custom, names: ['a'.repeat(60)] })).toMatchObject([
    { cause: expect.stringContaining('takes too long') },
  ]);
});

test('a CoreDNS that does not serve the records has no bypass', () => {
  expect(bypasses({ Corefile: '. {\n}', cache: nodeLocalDns() })).toEqual([]);
});

test('the fix depends on where the block is, and never adds a second hosts block', () => {
  const fix = (options) => bypasses(options)[0].fix;
  expect(fix({ Corefile: `${COREFILE}site.example {\n}` })).toMatch(/^Run .*setup coredns/);
  expect(fix({ custom: { 'a.server': 'site.example {\n}' } })).toMatch(/^Copy .*\/etc\/tunnel-dns\/tunnel-nodes/);
  expect(fix({ custom: { 'a.server': 'site.example {\nhosts\n}' } })).toMatch(/^Move/);
});

test.for([
  ['__PILLAR__UPSTREAM__SERVERS__', NAMES],
  ['/etc/resolv.conf', NAMES],
  ['127.96.0.10 127.0.0.9', NAMES],
  ['__PILLAR__CLUSTER__DNS__', []],
  ['127.96.0.10', []],
  ['127.96.0.53', []],
])('node-local-dns that forwards other names to %s', ([target, names]) => {
  expect(taken({ cache: nodeLocalDns(target) })).toEqual(names);
});

test('node-local-dns takes nothing where it selects no node', () => {
  const cache = nodeLocalDns();
  cache.daemonSet.status = { observedGeneration: 1, desiredNumberScheduled: 0 };
  expect(bypasses({ cache })).toEqual([]);
});

test("node-local-dns stands only in front of the cluster's DNS", () => {
  const dns = { ...coreDns, name: 'yurt-tunnel-dns', podLabels: {} };
  expect(bypasses({ cache: nodeLocalDns(), dns })).toEqual([]);
});

test('what is no host name in the records is left out', () => {
  expect(
    bypasses({ custom: { 'a.server': 'example {\n}' }, names: ['\u001b[2J.example', `${'a.'.repeat(200)}example`] }),
  ).toEqual([]);
});

test('node-local-dns is named before any record exists, and with a Corefile that is no template', () => {
  const cache = nodeLocalDns();
  const { containers, volumes } = cache.daemonSet.spec.template.spec;
  containers[0].args = ['-conf', '/etc/coredns/Corefile'];
  delete volumes[0].configMap.items;
  expect(bypasses({ cache, names: [] })).toMatchObject([{ cause: expect.stringContaining('/node-local-dns answers') }]);
});
