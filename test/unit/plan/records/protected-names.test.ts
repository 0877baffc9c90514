import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  apiServerMirror,
  cloudNode,
  controlPlane,
  edgeHosts,
  edgeNode,
  hosts,
  TUNNEL_IP,
  tunnelService,
  webhookConfiguration,
} from '../../../support/objects.ts';
import { planOf, reasons, snapshotOf } from '../../../support/plan.ts';
import { settingsFrom } from '../../../support/settings.ts';

const CP = controlPlane(cloudNode('cp', '10.0.0.1'));
const FLAGS = ['--etcd-servers=https://ETCD-1:2379,https://cp:2379', '--oidc-issuer-url=https://login.example./realm'];
const WORLD = {
  args: ['--hostname-aliases=all', '--protected-names=Registry,*.Infra.example.', '--cluster-domain=k8s.example'],
  pods: [apiServerMirror('cp', FLAGS, { dnsConfig: { searches: ['corp.example'] } })],
  webhooks: [webhookConfiguration('https://user@Policy.example:8443/check')],
};
const PROTECTED = [
  'etcd-1',
  'login.example',
  'policy.example',
  'registry',
  'a.infra.example',
  'a.b.infra.example',
  'localhost',
  'kubernetes.default.svc',
  'kubernetes.default.svc.k8s.example',
  'etcd-1.corp.example',
  'registry.corp.example',
  'registry.k8s.example',
];
const RAVEN = { ...WORLD, args: [...WORLD.args, '--profile=raven'], config: { 'enable-l7-proxy': 'true' } };

describe.for(PROTECTED)('%s', (name) => {
  test.for([
    ['an edge', edgeNode],
    ['a cloud', cloudNode],
  ])('is refused to %s node, which loses nothing else', ([, make]) => {
    const byName = planOf([CP, make(name, '10.0.0.2', ['Hostname', 'kiosk'])], WORLD);
    expect([...byName.records.keys()].sort()).toEqual(['cp', 'kiosk']);
    expect(byName.leftOut).toEqual([{ node: name, reason: 'name_protected' }]);
    expect(reasons(byName)).toEqual([`name_protected ${name}`]);

    const byHostname = planOf([CP, make('n', '10.0.0.2', ['Hostname', `${name.toUpperCase()}.`])], WORLD);
    expect([...byHostname.records.keys()]).toEqual(['cp', 'n']);
    expect(reasons(byHostname)).toEqual(['hostname_refused n']);
  });

  test('can be given by --host-alias', () => {
    const result = planOf([edgeNode(name), CP], { ...WORLD, args: [...WORLD.args, `--host-alias=10.9.9.9=${name}`] });
    expect(result.records.get(name)).toEqual(['10.9.9.9']);
  });
});

test.for(['etcd-10', 'etcd-1.shop.example', 'infra.example', 'xinfra.example', 'n.k8s.example', 'svc', 'corp.example'])(
  '%s is not protected',
  (name) => expect(planOf([CP, edgeNode(name)], WORLD).records.get(name)).toEqual([TUNNEL_IP]),
);

test('nodes that are named under the cluster domain keep their records, also beside etcd', () => {
  const nodes = [controlPlane(cloudNode('node1.cluster.local', '10.0.0.1')), edgeNode('node2.cluster.local')];
  const pods = [apiServerMirror('node1.cluster.local', ['--etcd-servers=https://node1:2379'])];
  expect(planOf(nodes, { pods, args: ['--protected-names=registry,node1'] })).toMatchObject({
    text: hosts({ 'node1.cluster.local': '10.0.0.1', 'node2.cluster.local': TUNNEL_IP }),
    problems: [],
  });
});

test("kube-apiserver's issuer shows the domain of Services, and other names with svc in them stay", () => {
  const pods = [apiServerMirror('cp', ['--service-account-issuer=https://kubernetes.default.svc.corp.local'])];
  const names = ['db.shop.svc.corp.local', 'node1.corp.local', 'node1.svc.example.com', 'n.eu.svc.example.com'];
  const { leftOut } = planOf([CP, ...names.map((name) => edgeNode(name))], { pods });
  expect(leftOut).toEqual([{ node: 'db.shop.svc.corp.local', reason: 'name_protected' }]);
});

test.for([
  ['control-plane', false],
  ['master', false],
  ['worker', true],
])('a pod on a node with the role %s', ([role, published]) => {
  const nodes = [controlPlane(cloudNode('cp', '10.0.0.1'), role), edgeNode('etcd-1')];
  expect(planOf(nodes, WORLD).records.has('etcd-1')).toBe(published);
});

test('--discover-protected-names=false leaves the listed and the fixed ones', () => {
  const nodes = [CP, ...['etcd-1', 'policy.example', 'registry', 'localhost'].map((name) => edgeNode(name))];
  const result = planOf(nodes, { ...WORLD, args: [...WORLD.args, '--discover-protected-names=false'] });
  expect(result.text).toBe(`10.0.0.1\tcp\n${edgeHosts('etcd-1', 'policy.example')}`);
});

test.for([
  ['under Raven', RAVEN, CP],
  ['with an edge label', WORLD, controlPlane(edgeNode('cp', '10.0.0.1'))],
  [
    'with no tunnel address',
    { ...WORLD, service: null, published: edgeHosts('cp') },
    controlPlane(edgeNode('cp', '10.0.0.1')),
  ],
])("a control-plane node that is etcd's host has its own address %s", ([, options, node]) => {
  expect(planOf([node], options).text).toBe(hosts({ cp: '10.0.0.1' }));
});

test("under Raven, a control-plane node's other names are tunnelled, and it gets no other protected one", () => {
  const nodes = [
    controlPlane(cloudNode('cp.eu', '10.0.0.1', ['Hostname', 'cp'])),
    controlPlane(cloudNode('other', '10.0.0.2', ['Hostname', 'etcd-1'])),
  ];
  const { text } = planOf(nodes, {
    ...RAVEN,
    pods: [apiServerMirror('cp.eu', FLAGS, { dnsConfig: { searches: ['corp.example'] } })],
  });
  expect(text).toBe(hosts({ cp: '10.0.0.1', 'cp.eu': TUNNEL_IP, other: TUNNEL_IP }));
});

test('a record that was published before its name was protected is not kept', () => {
  expect(planOf([CP, edgeNode('etcd-1')], { ...WORLD, service: null, published: edgeHosts('etcd-1') }).text).toBe(
    hosts({ cp: '10.0.0.1' }),
  );
});

test('only host names are kept from a pod or a webhook', () => {
  const pods = [apiServerMirror('cp', ['--etcd-servers=https://u:secret@etcd-1/secret', '--token=secret'])];
  const { snapshot } = snapshotOf([CP], { pods, webhooks: [webhookConfiguration('https://policy/secret')] });
  expect(JSON.stringify(snapshot)).toMatch(/etcd-1.*policy/);
  expect(JSON.stringify(snapshot)).not.toContain('secret');
});

test.for(['*', '*.', 'a*', 'a.*', '*.*.a', 'https://a', 'a:443', '10.0.0.1'])(
  '--protected-names=%s is refused',
  (text) => {
    expect(() => settingsFrom([`--protected-names=good,${text}`])).toThrow(
      /--protected-names.*It takes a list of names/,
    );
  },
);

test("nothing in an edge Node or its pods changes the answer for a protected name, or for another node's name", () => {
  const others = [
    controlPlane(cloudNode('cp.corp.example', '10.0.0.1', ['Hostname', 'cp'])),
    cloudNode('worker', '10.0.0.2'),
    cloudNode('a.eu.example', '10.0.0.3', ['Hostname', 'a.ec2.example']),
    edgeNode('shop', ['Hostname', 'till']),
  ];
  const taken = others.map(({ metadata }) => metadata.name);
  const guarded = [...PROTECTED, 'cp', ...taken];
  const name = fc.constantFrom(...guarded, 'x', 'cp.shop', 'etcd-1.shop', 'worker.shop', 'till');
  const typed = fc.tuple(name, fc.boolean(), fc.constantFrom('', '.', ' ', '\n10.6.6.6 etcd-1'));
  const text = typed.map(([plain, upper, tail]) => (upper ? plain.toUpperCase() : plain) + tail);
  const address = fc.tuple(
    fc.constantFrom('Hostname', 'InternalIP', 'ExternalIP', 'InternalDNS'),
    fc.oneof(text, fc.constantFrom('10.0.0.1', '10.0.0.2', '10.6.6.6')),
  );
  const intruder = fc.record({
    name: name.filter((one) => !taken.includes(one)),
    // A kubelet can take its own edge label off.
    make: fc.constantFrom(edgeNode, cloudNode),
    addresses: fc.array(address, { maxLength: 3 }),
    hosts: fc.array(name, { maxLength: 3 }),
  });
  const world = fc.record({
    base: fc.constantFrom(WORLD, RAVEN, { ...WORLD, args: WORLD.args.slice(1) }),
    service: fc.constantFrom(tunnelService(), null),
  });
  fc.assert(
    fc.property(fc.uniqueArray(intruder, { selector: (one) => one.name }), world, (intruders, { base, service }) => {
      const pods = [apiServerMirror('cp.corp.example', FLAGS)];
      const options = { ...base, service, pods, published: edgeHosts(...guarded) };
      const forged = intruders.map((one) =>
        apiServerMirror(one.name, [`--etcd-servers=${one.hosts.join()}`], { dnsConfig: { searches: ['eu.example'] } }),
      );
      const nodes = [...intruders.map((one) => one.make(one.name, ...one.addresses)), ...others];
      const answers = ({ records }) => guarded.map((one) => [one, records.get(one)]);
      expect(answers(planOf(nodes, { ...options, pods: [...pods, ...forged] }))).toEqual(
        answers(planOf(others, options)),
      );
    }),
    { numRuns: 500 },
  );
});
