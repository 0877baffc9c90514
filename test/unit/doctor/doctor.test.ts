import { execFileSync } from 'node:child_process';
import { PassThrough } from 'node:stream';
import { streamDecode, streamEncode } from 'dns-packet';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fail, judge, warn } from '../../../src/doctor/checks/check.ts';
import { dnsConfig } from '../../../src/doctor/checks/dns/config.ts';
import { UnavailableError } from '../../../src/doctor/evidence/evidence.ts';
import { sample } from '../../../src/doctor/evidence/nodes.ts';
import { kubectl, shellWord } from '../../../src/doctor/fixes/fixes.ts';
import { ForwardError } from '../../../src/doctor/gather/dns/port-forward.ts';
import { ask } from '../../../src/doctor/gather/dns/query.ts';
import { askTargets } from '../../../src/doctor/gather/dns/replies.ts';
import { corefilePath } from '../../../src/inspect/coredns/coredns.ts';
import { findDnsServers } from '../../../src/inspect/coredns/dns-servers.ts';
import { chooseInstallation, toInstallation } from '../../../src/inspect/installation.ts';
import { toWorkload } from '../../../src/inspect/pods/programs.ts';
import { workload } from '../../support/doctor/objects.ts';
import { settingsFrom } from '../../support/settings.ts';

describe('commands', () => {
  test('a real shell reads any text back as one word', () => {
    const unit = fc.constantFrom(...'\'"`$\\(){}[];&|<>*?!#~= \t\n-aé');
    fc.assert(
      fc.property(fc.array(fc.string({ unit }), { minLength: 20, maxLength: 40 }), (words) => {
        const printed = execFileSync('sh', ['-c', `printf '%s\\0' ${words.map(shellWord).join(' ')}`]).toString();
        expect(printed.split('\0').slice(0, -1)).toEqual(words);
      }),
      { numRuns: 20 },
    );
  });

  test('they name the cluster that was examined', () => {
    const options = { kubeconfig: '/my config', context: "edge's" };
    expect(kubectl({ options }, 'ns', 'get')).toBe(
      "kubectl '--kubeconfig=/my config' '--context=edge'\\''s' -n ns get",
    );
    expect(kubectl({ options: {} }, undefined, 'get')).toBe('kubectl get');
  });
});

describe('verdicts', () => {
  const unavailable = () => {
    throw new UnavailableError('No right.');
  };
  const statusOf = (...probes) => judge({ id: 'x', probes, passed: () => 'Fine.' }, {}).findings[0].status;

  test('evidence that is lacking never passes, and hides no fault', () => {
    expect(statusOf(() => undefined)).toBe('pass');
    expect(statusOf(() => undefined, unavailable)).toBe('skip');
    expect(statusOf(unavailable, () => warn('no-leader', 'a', 'b'))).toBe('warn');
    expect(
      statusOf(
        unavailable,
        () => warn('no-leader', 'a', 'b'),
        () => fail('no-leader', 'a', 'b'),
      ),
    ).toBe('fail');
  });
});

describe("dns-config, on a cluster's own CoreDNS", () => {
  const RECORDS = { name: 'yurt-tunnel-nodes' };
  const hosts = (options = 'ttl 5', path = '/etc/edge/tunnel-nodes') => `hosts ${path} {\n${options}\n}`;
  const root = (...plugins: string[]) => `.:53 {\n${plugins.join('\n')}\n}\n`;

  function judgeCoreDns(text: string, volume: object = { configMap: RECORDS }, mount: object = {}) {
    const volumeMounts = [
      { name: 'config', mountPath: '/etc/coredns' },
      { name: 'edge', mountPath: '/etc/edge/', ...mount },
    ];
    const volumes = [
      { name: 'config', configMap: { name: 'coredns' } },
      { name: 'edge', ...volume },
    ];
    const container = { args: ['-conf', '/etc/coredns/Corefile'], volumeMounts };
    const object = workload('DaemonSet', 'coredns', container, { hostNetwork: true, volumes }, 'kube-dns');
    const settings = settingsFrom();
    const configMaps = new Map([['coredns', { Corefile: text }]]);
    const servers = findDnsServers([toWorkload('DaemonSet', object)], configMaps, settings);
    const [{ status, cause = '', message }] = judge(dnsConfig, {
      settings,
      options: { dnsServer: [] },
      installation: () => ({}),
      dnsServers: () => servers,
      workloads: () => [],
      services: () => [],
      dnsConfigMaps: () => new Map(),
      state: () => ({ nodes: [] }),
    }).findings;
    return `${status} ${cause}: ${message}`;
  }

  test.each([
    ['CRLF', [root(hosts(), 'cache 30').replaceAll('\n', '\r\n')], /^pass/],
    ['a second hosts block, down a chain', [`${root('hosts /etc/NodeHosts')}.:5353 {\n${hosts()}\n}`], /^pass/],
    ['a snippet', [`(nodes) {\n${hosts()}\n}\n${root('import nodes')}`], /^pass/],
    ["a server for the nodes' domain", [`edge.example {\n${hosts()}\n}\n${root()}`], /^pass/],
    ['a projected volume', [root(hosts()), { projected: { sources: [{ configMap: RECORDS }] } }], /^pass/],
    [
      'a renamed key',
      [root(hosts('ttl 5', '/etc/edge/a')), { configMap: { ...RECORDS, items: [{ key: 'tunnel-nodes', path: 'a' }] } }],
      /^pass/,
    ],
    ['a long cache for another zone', [root(hosts(), 'cache 300 cluster.local')], /^pass/],
    ['a cache with no time', [root(hosts(), 'cache')], /^warn long-cache.* 3600 s/],
    ['a long cache of misses', [root(hosts(), 'cache 30 {\ndenial 9984 600\n}')], /^warn long-cache.* 600 s/],
    [
      'a hosts block in a comment',
      [root('# hosts /etc/edge/tunnel-nodes')],
      /^fail records-not-served.*no hosts block/,
    ],
    [
      'a hosts block for the cluster domain only',
      [`cluster.local {\n${hosts()}\n}\n${root()}`],
      /^fail records-not-served.*no hosts block/,
    ],
    ['a mistyped file', [root(hosts('ttl 5', '/etc/edge/tunnel-node'))], /^fail records-not-served.*no hosts block/],
    [
      'another ConfigMap',
      [root(hosts()), { configMap: { name: 'other' } }],
      /^fail records-not-served.*not mounted there/,
    ],
    [
      'no mount',
      [root(hosts()), { emptyDir: {} }, { mountPath: '/tmp' }],
      /^fail records-not-served.*not mounted there/,
    ],
    [
      'subPath',
      [root(hosts()), undefined, { mountPath: '/etc/edge/tunnel-nodes', subPath: 'tunnel-nodes' }],
      /^fail records-frozen.*subPath/,
    ],
    ['reload 0', [root(hosts('ttl 5\nreload 0s'))], /^fail records-frozen.*reload 0/],
    ['a brace too few', ['.:53 {\nerrors'], /^fail records-not-served.*does not parse \(line 1/],
    ['an import of files', [root('import /etc/custom/*')], /^skip.*imports other files/],
  ])('%s', (_, args, verdict) => expect(judgeCoreDns(...args)).toMatch(verdict));

  test.each([
    [['-conf', '/a'], '/a'],
    [['--conf=/a=b'], '/a=b'],
    [[], 'Corefile'],
  ])('the Corefile of %j', (args, path) => expect(corefilePath({ args })).toBe(path));
});

test("of several installs, the one for the user's profile is taken", () => {
  const installs = ['yurt-tunnel', 'raven'].map((profile) =>
    toInstallation({}, { args: ['run', '--profile', profile] }, {}),
  );
  const chosenFor = (flags: object) => installs.indexOf(chooseInstallation(installs, { flags, env: {}, faults: [] }));
  expect([chosenFor({}), chosenFor({ profile: ['raven'] })]).toEqual([0, 1]);
});

test('a sample is as large as it may be, has no repeats, and holds the newest node', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 2, max: 120 }), (size, limit) => {
      const nodes = Array.from({ length: size }, (_, index) => ({ createdAt: new Date(index * 1000).toISOString() }));
      const chosen = sample(nodes, limit);
      expect([chosen.length, new Set(chosen).size]).toEqual(Array(2).fill(Math.min(size, limit)));
      expect(chosen).toContain(nodes.at(-1));
    }),
  );
});

test('thousands of slow replicas are given up in time, and what was seen of the first is kept', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const silent = async () => new PassThrough({ transform: (_chunk, _encoding, done) => done() });
  const unreachable = () => new Promise((_, reject) => setTimeout(reject, 5_000, new ForwardError('unreachable')));
  const targets = Array.from({ length: 5_000 }, (_, index) => ({ open: index === 0 ? silent : unreachable }));
  const started = performance.now();
  const [replies] = await Promise.all([askTargets(targets, ['edge-1']), vi.runAllTimersAsync()]);
  expect(performance.now() - started).toBeLessThan(30_000);
  expect(replies).toHaveLength(targets.length);
  expect(replies.filter(({ error }) => error.kind !== 'port-forward')).toMatchObject([
    { error: { message: 'no answer within 5 s' } },
  ]);
  expect(replies.at(-1).error.message).toMatch(/its turn did not come/);
});

test('a server that gives each address twice gives it once', async () => {
  // As CoreDNS does with "rewrite stop type AAAA A".
  const server = new PassThrough({
    transform(queries, _encoding, done) {
      for (let start = 0; start < queries.length; start += 2 + queries.readUInt16BE(start)) {
        const { id } = streamDecode(queries.subarray(start));
        this.push(streamEncode({ type: 'response', id, answers: [{ type: 'A', name: 'edge-1', data: '192.0.2.1' }] }));
      }
      done();
    },
  });
  const { value } = await ask(server, ['edge-1']).next();
  expect(value).toEqual(['edge-1', { rcode: 'NOERROR', addresses: ['192.0.2.1'] }]);
});
