import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { explainNames } from '../../../../src/plan/records/explain.ts';
import { diffRecords, formatHosts, parseHosts } from '../../../../src/plan/records/hosts.ts';
import {
  cloudNode,
  controlPlane,
  EDGE_LABEL,
  edgeHosts,
  edgeNode,
  hosts,
  node,
  ready,
  TUNNEL_IP,
  trusted,
  tunnelService,
} from '../../../support/objects.ts';
import { planOf, reasons } from '../../../support/plan.ts';

const withHostname = (name, hostname) => trusted(edgeNode(name, ['Hostname', hostname]));

test('lines are IP, tab, name; sorted bytewise; with no header and no final newline', () => {
  const nodes = [
    cloudNode('b', '9.0.0.1'),
    cloudNode('a-2', '10.0.0.1'),
    cloudNode('a.1', '10.0.0.1'),
    cloudNode('a', '10.0.0.10'),
  ];
  expect(planOf(nodes).text).toBe('10.0.0.1\ta-2\n10.0.0.1\ta.1\n10.0.0.10\ta\n9.0.0.1\tb');
});

test('a tunnelled node needs no address of its own', () => {
  expect(planOf([{ metadata: edgeNode('edge').metadata }])).toMatchObject({ text: edgeHosts('edge'), problems: [] });
});

describe('the addresses of a cloud node', () => {
  test.for([
    ['the first of each family', ['::2', '10.0.0.1', '10.0.0.2', '::3'], ['10.0.0.1', '::2']],
    ['one type only', ['10.0.0.1', ['ExternalIP', '::2']], ['10.0.0.1']],
    ['the next type where the first has no valid one', ['None', ['ExternalIP', '1.2.3.4']], ['1.2.3.4']],
    [
      'past invalid ones',
      ['010.0.0.1', '10.0.0.1\n6.6.6.6 x', 'fe80::1%eth0', '0.0.0.0', '::', '10.0.0.2'],
      ['10.0.0.2'],
    ],
    [
      'routable ones first',
      ['127.0.0.1', '169.254.7.7', '224.0.0.1', '10.0.0.1', '::1', 'FEBF::1', 'ff02::1', 'fd00::1'],
      ['10.0.0.1', 'fd00::1'],
    ],
    ['of the next type where the first has no routable one', ['169.254.7.7', ['ExternalIP', '1.2.3.4']], ['1.2.3.4']],
    ['not localhost beside a routable one', ['127.0.1.1', '::1', 'fd00::1'], ['fd00::1']],
    ['not link-local beside a routable one', ['fe80::1', '10.0.0.1'], ['10.0.0.1']],
    ['link-local where there is no other', ['169.254.7.7'], ['169.254.7.7']],
    ['in one spelling', ['FD00:0:0::0A', '::ffff:a00:1'], ['fd00::a', '10.0.0.1']],
  ])('are %s', ([, reported, published]) => {
    expect(planOf([cloudNode('n', ...reported)]).text).toBe(hosts({ n: published }));
  });

  test('may be on their way from a cloud provider', () => {
    const spec = { taints: [{ key: 'node.cloudprovider.kubernetes.io/uninitialized' }] };
    expect(planOf([{ ...cloudNode('new'), spec }]).problems).toMatchObject([{ fix: expect.stringMatching(/^Wait/) }]);
  });

  test('may be none, which costs only that node', () => {
    const result = planOf([cloudNode('bare'), edgeNode('edge')]);
    expect(result).toMatchObject({ text: edgeHosts('edge'), leftOut: [{ node: 'bare', reason: 'no_node_address' }] });
    expect(reasons(result)).toEqual(['no_node_address bare']);
  });
});

describe('with no tunnel address', () => {
  test('names and Hostnames that are published stay, and new ones wait', () => {
    const nodes = [withHostname('old', 'alias'), withHostname('new', 'alias'), withHostname('plain', 'fresh')];
    const result = planOf(nodes, { service: null, published: edgeHosts('old', 'alias', 'plain', 'gone') });
    expect(result.text).toBe(edgeHosts('old', 'alias', 'plain'));
    expect(result.leftOut).toEqual([{ node: 'new', reason: 'no_tunnel_address' }]);
    expect(reasons(result)).toEqual(['no_tunnel_address kube-system/x-tunnel-server-internal-svc']);
  });

  test('a node that has just become an edge node does not keep its own address', () => {
    expect(planOf([edgeNode('n', '10.0.0.1')], { service: null, published: '10.0.0.1\tn' }).text).toBe('');
  });

  test('"None", which the built-in controller writes for a headless Service, is not kept', () => {
    expect(planOf([edgeNode('n')], { service: tunnelService({ clusterIP: 'None' }), published: 'None\tn' }).text).toBe(
      '',
    );
  });

  test('a load balancer that has only a name is none', () => {
    const service = {
      ...tunnelService({ type: 'LoadBalancer' }),
      status: { loadBalancer: { ingress: [{ hostname: 'lb' }] } },
    };
    expect(planOf([edgeNode('n')], { service, args: ['--tunnel-address=load-balancer'] }).text).toBe('');
  });
});

describe('a Hostname', () => {
  const all = { args: ['--hostname-aliases=all'] };

  test.for([
    ['Other', 'other'],
    ['under_score.', 'under_score'],
    ['node.EC2.internal', 'node.ec2.internal'],
  ])('%s is published as %s', ([reported, published]) => {
    expect(planOf([withHostname('node.eu', reported)])).toMatchObject({
      text: edgeHosts('node.eu', published),
      problems: [],
    });
  });

  test('that is the name in another case adds nothing', () => {
    expect(planOf([withHostname('node', 'NODE.')])).toMatchObject({ text: edgeHosts('node'), problems: [] });
  });

  test('counts only if it is the first', () => {
    expect(planOf([trusted(edgeNode('n', ['Hostname', 'one'], ['Hostname', 'two']))]).text).toBe(edgeHosts('n', 'one'));
  });

  test.for([
    '',
    'a b',
    ' a',
    'a\n',
    'a#b',
    '-a',
    'a..b',
    'a..',
    '*.example',
    '\u212a',
    'a'.repeat(64),
    `${'a.'.repeat(127)}a`,
    '10.0.0.1',
    '10.0.0.1.',
    '010.1',
    '::1',
    'LocalHost.',
    'cluster.local',
    'kubernetes.default.svc.Cluster.Local',
    'Bare',
  ])('%j is refused in every mode, and costs the node nothing else', (hostname) => {
    const result = planOf([withHostname('node', hostname), cloudNode('bare')], all);
    expect(result.text).toBe(edgeHosts('node'));
    expect(reasons(result)).toContain('hostname_refused node');
  });

  test('is under the cluster domain only by whole labels', () => {
    const nodes = [withHostname('a', 'a.mycorp.example'), withHostname('b', 'b.corp.example')];
    expect(planOf(nodes, { args: ['--cluster-domain=Corp.Example.'] }).text).toBe(
      edgeHosts('a', 'a.mycorp.example', 'b'),
    );
  });

  test('with a foreign first label needs all, and none publishes nothing', () => {
    const nodes = [withHostname('a', 'registry.example'), withHostname('b', 'single')];
    expect(planOf(nodes).text).toBe(edgeHosts('a', 'b', 'single'));
    expect(reasons(planOf(nodes))).toEqual(['hostname_refused a']);
    expect(planOf(nodes, all).text).toBe(edgeHosts('a', 'b', 'single', 'registry.example'));
    expect(planOf(nodes, { args: ['--hostname-aliases=none'] })).toMatchObject({
      text: edgeHosts('a', 'b'),
      problems: [],
    });
  });

  test('is shared only by nodes that share their addresses', () => {
    const edges = [withHostname('a', 'ubuntu'), withHostname('b', 'Ubuntu')];
    expect(planOf(edges).text).toBe(edgeHosts('a', 'b', 'ubuntu'));
    const result = planOf([...edges, trusted(cloudNode('c', '10.0.0.1', ['Hostname', 'ubuntu']))]);
    expect(result.records.has('ubuntu')).toBe(false);
    expect(reasons(result)).toEqual(['hostname_refused a', 'hostname_refused b', 'hostname_refused c']);
  });
});

describe('of the nodes that report one Hostname', () => {
  const claim = (name, address) => cloudNode(name, address, ['Hostname', 'a']);
  const ALL = ['--hostname-aliases=all'];

  test.for([
    ['a trusted one wins over an untrusted one', trusted, (rival) => rival, undefined],
    ['the same under all', trusted, (rival) => rival, ALL],
    ['one of the control plane wins over a trusted one', controlPlane, trusted, undefined],
  ])('%s', ([, asOwner, asRival, args]) => {
    const result = planOf([asRival(claim('a.shop', '10.6.6.6')), asOwner(claim('owner', '10.0.0.1'))], { args });
    expect(result.records.get('a')).toEqual(['10.0.0.1']);
    expect(reasons(result)).toEqual(['hostname_refused a.shop']);
    expect(result.problems[0].fix).not.toContain('kubectl label');
  });

  test.for([trusted, controlPlane])('equals that disagree get nothing, whatever their names', (as) => {
    const result = planOf([as(claim('a.shop', '10.6.6.6')), as(claim('other', '10.0.0.1'))]);
    expect(result.records.has('a')).toBe(false);
    expect(reasons(result)).toEqual(['hostname_refused a.shop', 'hostname_refused other']);
  });

  test('an untrusted one gets it only under all', () => {
    expect(planOf([claim('n', '10.0.0.1')], { args: ALL }).records.has('a')).toBe(true);
    expect(planOf([claim('n', '10.0.0.1')])).toMatchObject({
      text: hosts({ n: '10.0.0.1' }),
      problems: [
        { fix: expect.stringMatching(/kubectl label node n node-restriction.\S+\/trust-hostname=true --overwrite$/) },
      ],
    });
  });
});

describe("between a Hostname and a Node's name", () => {
  const same = (object) => object;
  const born = (second, object) => ({
    ...object,
    metadata: { ...object.metadata, creationTimestamp: `2026-01-01T00:00:0${second}Z` },
  });

  test.for([
    ['an older trusted node keeps its Hostname', 1, trusted, same, 'name_taken db'],
    ['a newer one takes nothing', 3, trusted, same, 'hostname_refused n'],
    ['nor does one of the same second', 2, trusted, same, 'hostname_refused n'],
    ['nor an older untrusted one, even under all', 1, same, same, 'hostname_refused n'],
    ['a control-plane node always has its name', 1, trusted, controlPlane, 'hostname_refused n'],
  ])('%s', ([, second, asClaimant, asNamesake, problem]) => {
    const claimant = born(second, asClaimant(cloudNode('n', '10.0.0.1', ['Hostname', 'db'])));
    const result = planOf([claimant, born(2, asNamesake(cloudNode('db', '10.0.0.2')))], {
      args: ['--hostname-aliases=all'],
    });
    expect(result.records.get('db')).toEqual([problem === 'name_taken db' ? '10.0.0.1' : '10.0.0.2']);
    expect(reasons(result)).toEqual([problem]);
  });

  test.for(['10.0.0.1', '10.0.0.2'])('within one second, the name stays at %s where it is published', (address) => {
    const nodes = [trusted(cloudNode('n', '10.0.0.1', ['Hostname', 'db'])), cloudNode('db', '10.0.0.2')];
    const { records } = planOf(
      nodes.map((one) => born(2, one)),
      { published: hosts({ db: address }) },
    );
    expect(records.get('db')).toEqual([address]);
  });
});

test.for([
  ['a Ready edge node', (bare) => ready(bare), ['tunnel_bypassed n']],
  ['a node that is not Ready', (bare) => bare, []],
  ['a cloud node', (bare) => ready({ ...bare, metadata: { name: 'n' } }), []],
  ['an IP in its place', () => ready(edgeNode('n', ['Hostname', 'FD00::1'])), ['tunnel_bypassed n']],
])('a missing Hostname, for %s', ([, make, problems]) => {
  const bare = { ...edgeNode('n'), status: { addresses: [{ type: 'InternalIP', address: '10.0.0.1' }] } };
  expect(reasons(planOf([make(bare)]))).toEqual(problems);
});

test('nobody is advised to label nodes for a mistyped selector', () => {
  const site = [cloudNode('a', '10.0.0.1'), cloudNode('b', '10.0.0.1'), edgeNode('edge')];
  const { problems } = planOf(site, { args: ['--edge-selector=openyurt.io/is-edge-worker=True'] });
  expect(problems.map(({ fix }) => /correct --edge-selector/i.test(fix))).toEqual([true, true]);
});

test('a selector that matches any node is obeyed, and is blamed only where it misses every edge node', () => {
  const chosen = { ...cloudNode('b', '10.0.0.2'), metadata: { name: 'b', labels: { site: 'x' } } };
  const options = { args: ['--edge-selector=site=x'] };
  expect(planOf([edgeNode('a', '10.0.0.1'), chosen], options)).toMatchObject({
    text: hosts({ a: '10.0.0.1', b: TUNNEL_IP }),
    problems: [{ reason: 'edge_selector_unmatched', cause: expect.stringContaining('their own addresses') }],
  });
  const edge = { ...edgeNode('c'), metadata: { name: 'c', labels: { ...edgeNode('c').metadata.labels, site: 'x' } } };
  expect(planOf([edgeNode('a', '10.0.0.1'), edge], options).problems).toEqual([]);
  expect(planOf([cloudNode('a', '10.0.0.1')], options).problems).toEqual([]);
});

const labelled = (object, labels) => ({
  ...object,
  metadata: { ...object.metadata, labels: { ...object.metadata.labels, ...labels } },
});

describe('a selector that matches every node', () => {
  const CLOUD = 'node-restriction.kubernetes.io/cloud';
  const cp = labelled(controlPlane(cloudNode('cp', '10.0.0.1')), { [CLOUD]: 'true' });
  const planWith = (selector, ...nodes) => planOf([...nodes, edgeNode('a')], { args: [`--edge-selector=${selector}`] });

  test.for(['node-restriction.kubernetes.io/clod!=true', `${CLOUD}!=True`, EDGE_LABEL])(
    'is obeyed and blamed: %s',
    (selector) => {
      expect(planWith(selector, cp)).toMatchObject({
        text: edgeHosts('a', 'cp'),
        problems: [
          { reason: 'edge_selector_unmatched', subject: selector, cause: expect.stringContaining('every node') },
        ],
      });
    },
  );

  test('is not blamed where the control plane is at the edge or has no Node, or once it leaves a node out', () => {
    expect(planWith(`${CLOUD}!=true`, controlPlane(edgeNode('cp'))).problems).toEqual([]);
    expect(planWith(`${CLOUD}!=true`, cloudNode('b', '10.0.0.2')).problems).toEqual([]);
    expect(planWith(`${CLOUD}!=true`, cp, controlPlane(cloudNode('new', '10.0.0.2'))).problems).toEqual([]);
  });
});

test.for(['True', 'yes', ''])('an edge label of "%s" is reported where it decides the route', (value) => {
  const nodes = [labelled(cloudNode('n', '10.0.0.1'), { [EDGE_LABEL]: value }), edgeNode('a', '10.0.0.2')];
  const fix = expect.stringContaining(`kubectl label node n ${EDGE_LABEL}=true --overwrite`);
  expect(planOf(nodes)).toMatchObject({
    text: hosts({ n: '10.0.0.1', a: TUNNEL_IP }),
    problems: [{ reason: 'bad_tunnel_config', subject: 'n', cause: expect.stringContaining(EDGE_LABEL), fix }],
  });
  for (const flag of ['--profile=raven', `--edge-selector=${EDGE_LABEL} in (true,edge)`]) {
    expect(planOf(nodes, { args: [flag] }).problems).toEqual([]);
  }
});

test('a node with no edge label is a cloud node, with no problem', () => {
  expect(planOf([{ ...cloudNode('n', '10.0.0.1'), metadata: { name: 'n' } }]).problems).toEqual([]);
});

test('each address that several nodes resolve to is reported once, and the records stay', () => {
  const site = Array.from({ length: 7 }, (_, index) => cloudNode(`n${index}`, '10.0.0.1', `fd00::${index >> 2}:1`));
  const result = planOf([...site, edgeNode('edge', '10.0.0.2'), cloudNode('alone', '10.0.0.2')]);
  expect(result.records.size).toBe(9);
  expect(reasons(result)).toEqual(['10.0.0.1', 'fd00::1', 'fd00::1:1'].map((ip) => `shared_node_address ${ip}`));
  expect(result.problems[0]).toMatchObject({
    cause: expect.stringContaining('n0, n1, n2, n3, n4, and 2 more'),
    fix: expect.stringMatching(/openyurt.io\/is-edge-worker=true.*--node-ip/),
  });
});

test('thousands of addresses in the Service or the output do not multiply the records', () => {
  const ips = Array.from({ length: 5_000 }, (_, index) => `10.1.${index >> 8}.${index & 255}`);
  const status = { loadBalancer: { ingress: ips.map((ip) => ({ ip })) } };
  const balanced = { service: { ...tunnelService(), status }, args: ['--tunnel-address=load-balancer'] };
  for (const options of [balanced, { service: null, published: hosts({ n: ips }) }]) {
    expect(planOf([edgeNode('n')], options).counts.edge).toBe(16);
  }
});

test('a host alias wins over a name and a Hostname, whole', () => {
  const nodes = [cloudNode('n', '10.0.0.1', '::2', ['Hostname', 'h'])];
  const result = planOf(nodes, { args: ['--host-alias=1.1.1.1=N,h', '--host-alias', '1.1.1.1=n,extra'] });
  expect(result.text).toBe(hosts({ n: '1.1.1.1', h: '1.1.1.1', extra: '1.1.1.1' }));
  expect(result.counts).toEqual({ edge: 0, cloud: 0, hostname: 0, host_alias: 3 });
});

test.for([
  [{ 'enable-l7-proxy': 'TRUE' }, tunnelService(), TUNNEL_IP, []],
  [{ 'enable-l7-proxy': 'true\r\n' }, tunnelService(), '10.0.0.1', ['bad_tunnel_config', 'shared_node_address']],
  [{ 'enable-l7-proxy': 'yes' }, tunnelService(), '10.0.0.1', ['bad_tunnel_config', 'shared_node_address']],
  [{ 'enable-l7-proxy': 'false' }, tunnelService(), '10.0.0.1', ['shared_node_address']],
  [undefined, null, '10.0.0.1', ['shared_node_address']],
  [{ 'enable-l7-proxy': 'true' }, null, '10.0.0.1', ['no_tunnel_address']],
])('raven with %j goes by the switch and the Service, not by labels', ([config, service, address, problems]) => {
  const result = planOf([edgeNode('e', '10.0.0.1'), cloudNode('c', '10.0.0.1')], {
    args: ['--profile=raven'],
    config,
    service,
  });
  expect(result.text).toBe(hosts({ e: address, c: address }));
  expect(result.problems.map(({ reason }) => reason)).toEqual(problems);
});

test('a hosts file is read as people write it', () => {
  const records = parseHosts('\ufeff# note\r\n 10.0.0.1  a b # why\r\nrubbish c\n::1\ta\n10.0.0.1 a\n');
  expect(formatHosts(records)).toBe(hosts({ a: ['10.0.0.1', '::1'], b: '10.0.0.1' }));
  expect(diffRecords(records, parseHosts('::1 a\n::1 c'))).toEqual({ added: ['c'], changed: ['a'], removed: ['b'] });
});

describe('for any nodes', () => {
  // Few enough names that they collide, and every kind of text between them.
  const name = fc.constantFrom('a', 'b', 'ab', 'a.x', 'a.y', 'b.x', 'c');
  const piece = fc.oneof(
    name,
    fc.constantFrom('\n', '\r', '\t', ' ', '#', '.', 'A', '6.6.6.6'),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  const hostile = fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join(''));
  const address = fc.oneof(fc.constantFrom('10.0.0.1', '10.0.0.2', 'fd00::1'), hostile);
  const entry = fc.oneof(
    fc.tuple(fc.constant('InternalIP'), address),
    fc.tuple(fc.constant('Hostname'), fc.oneof(name, hostile)),
  );
  const anyNode = fc.tuple(
    fc.oneof({ arbitrary: name, weight: 5 }, hostile),
    fc.boolean(),
    fc.array(entry, { maxLength: 4 }),
  );
  const nodes = fc.uniqueArray(anyNode, { selector: ([id]) => id }).map((all) => all.map((parts) => node(...parts)));
  const situation = fc.record({
    args: fc.constantFrom(undefined, ['--hostname-aliases=all']),
    service: fc.constantFrom(tunnelService(), null),
    published: fc.constantFrom('', edgeHosts('a', 'b', 'a.x'), '10.0.0.1 a b\n10.0.0.3 c ab'),
  });

  test('the plan does not depend on their order', () => {
    const twice = nodes.chain((all) => fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })));
    fc.assert(
      fc.property(twice, situation, ([ordered, shuffled], options) => {
        const outcome = ({ text, counts, leftOut, problems }) => ({ text, counts, leftOut, problems });
        expect(outcome(planOf(shuffled, options))).toEqual(outcome(planOf(ordered, options)));
      }),
    );
  });

  test('no string adds a line, or reaches a message raw', () => {
    fc.assert(
      fc.property(nodes, situation, (all, options) => {
        const { text, records, problems } = planOf(all, options);
        const lines = text === '' ? [] : text.split('\n');
        for (const line of lines) expect(line).toMatch(/^[0-9a-f:.]+\t[a-z0-9_.-]+$/);
        expect(lines).toHaveLength([...records.values()].flat().length);
        expect(records.size).toBeLessThanOrEqual(2 * all.length);
        for (const { cause, fix } of problems) expect(cause + fix).not.toMatch(/[\p{C}\p{Zl}\p{Zp}]/u);
      }),
    );
  });

  test("no node changes what another's name resolves to", () => {
    fc.assert(
      fc.property(nodes, situation, (all, options) => {
        const { records } = planOf(all, options);
        for (const one of all) {
          const { name: id } = one.metadata;
          expect(records.get(id)).toEqual(planOf([one], options).records.get(id));
        }
      }),
    );
  });

  test('a plan that is published plans itself again', () => {
    fc.assert(
      fc.property(nodes, situation, (all, options) => {
        const { text } = planOf(all, options);
        expect(planOf(all, { ...options, published: text }).text).toBe(text);
      }),
    );
  });
});

test.for([
  [edgeNode('n'), {}, [[TUNNEL_IP, 'it has the label openyurt.io/is-edge-worker=true']]],
  [
    cloudNode('n', '10.0.0.1'),
    { args: ['--edge-selector=a in (b)'] },
    [['10.0.0.1', 'its labels do not match a in (b)']],
  ],
  [
    edgeNode('n'),
    { args: ['--edge-selector=typo'] },
    [[TUNNEL_IP, 'it has the label openyurt.io/is-edge-worker=true']],
  ],
  [edgeNode('n'), { service: null }, [['', 'it waits for a tunnel address']]],
  [edgeNode('n'), { service: null, published: edgeHosts('n') }, [[TUNNEL_IP, 'kept until']]],
  [edgeNode('n'), { args: ['--host-alias=10.9.9.9=n'] }, [['10.9.9.9', '--host-alias']]],
  [edgeNode('n', '10.0.0.1'), { args: ['--profile=raven'] }, [['10.0.0.1', "Raven's proxy is off"]]],
  [controlPlane(edgeNode('n', '10.0.0.1')), { args: ['--protected-names=n'] }, [['10.0.0.1', 'name is protected']]],
  [
    edgeNode('n', ['Hostname', 'h']),
    {},
    [
      [TUNNEL_IP, 'has the label'],
      ['', 'Hostname not trusted'],
    ],
  ],
  [
    withHostname('n', 'h'),
    {},
    [
      [TUNNEL_IP, 'has the label'],
      [TUNNEL_IP, 'has the label'],
    ],
  ],
  [
    withHostname('n', 'h'),
    { args: ['--hostname-aliases=none'] },
    [
      [TUNNEL_IP, 'has the label'],
      ['', 'is none'],
    ],
  ],
])('explanation %# gives the addresses of each name, and why', ([object, options, expected]) => {
  const plan = planOf([object], options);
  expect(explainNames(plan.nodes[0], plan).map(({ addresses, why }) => [addresses.join(), why])).toEqual(
    expected.map(([addresses, why]) => [addresses, expect.stringContaining(why)]),
  );
});
