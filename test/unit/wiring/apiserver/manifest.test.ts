import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { load, loadAll } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { preferredAddressTypes } from '../../../../src/inspect/apiserver/apiserver.ts';
import { flagValue } from '../../../../src/inspect/pods/command-line.ts';
import { patchManifest, revertManifest } from '../../../../src/wiring/apiserver/manifest/manifest.ts';
import { parseResolvConf } from '../../../../src/wiring/apiserver/manifest/resolver.ts';

const KUBEADM = readFileSync(new URL('../../../fixtures/kube-apiserver.yaml', import.meta.url), 'utf8');
const TYPES = '--kubelet-preferred-address-types';
const TYPES_LINE = `    - ${TYPES}=InternalIP,ExternalIP,Hostname\n`;
const CA = '--kubelet-certificate-authority';
const OURS = '10.96.0.53';

function patch(text, { resolvConf = 'nameserver 192.0.2.53', ...choice } = {}) {
  const defaults = { nameserver: OURS, clusterDomain: 'cluster.local', kubeletCa: 'remove', obsolete: [] };
  return patchManifest(text, { ...defaults, host: parseResolvConf(resolvConf), ...choice }).text;
}
const withFlags = (lines) => KUBEADM.replace(TYPES_LINE, lines);
const withSpec = (lines) => KUBEADM.replace('  hostNetwork:', `${lines}  hostNetwork:`);
const commentsOf = (text) => text.match(/#\d+/g) ?? [];

/** Reads the result with another parser than the product's. */
function expectRoundTrip(original) {
  const patched = patch(original);
  const [{ spec }] = loadAll(patched);
  expect(preferredAddressTypes(spec.containers[0])[0]).toBe('Hostname');
  expect(flagValue(spec.containers[0], CA.slice(2))).toBeUndefined();
  expect([spec.dnsPolicy, spec.dnsConfig.nameservers[0]]).toEqual(['None', OURS]);
  expect(commentsOf(patched)).toEqual(expect.arrayContaining(commentsOf(original)));
  if (original.includes('\r\n')) expect(patched).not.toMatch(/[^\r]\n/);
  if (original.startsWith('{')) expect(JSON.parse(patched)).toEqual(load(patched));
  expect(patch(patched)).toBe(patched);
  expect(revertManifest(patched)).toBe(original);
  expect(revertManifest(patch(patched, { nameserver: 'fd00::53' }))).toBe(original);
  return patched;
}

test("kubeadm's manifest changes in the flag, the resolver and one annotation", () => {
  const patched = expectRoundTrip(KUBEADM).replace(/^ {4}tunnel-dns-controller\/undo: .*\n/m, '');
  const resolver = `  dnsPolicy: None
  dnsConfig:
    nameservers:
    - ${OURS}
    - 192.0.2.53
    options:
    - name: ndots
      value: "0"
    - name: timeout
      value: "2"
`;
  const expected = withFlags(`    - ${TYPES}=Hostname,InternalIP,ExternalIP\n`).replace(
    'status:',
    `${resolver}status:`,
  );
  expect(patched).toBe(expected);
});

test.each(
  Object.entries({
    'a BOM': `\ufeff${KUBEADM}`,
    'document markers': `#1\n---\n${KUBEADM}---\n`,
    'no final newline': KUBEADM.replace('\nstatus: {}\n', ''),
    'no flag': withFlags(''),
    'the flag twice': withFlags(`    - ${TYPES}=InternalIP #1\n    - "${TYPES}" #2\n    #3\n    - ExternalIP\n`),
    'a folded flag': withFlags(`    - >-\n      ${TYPES}=InternalIP\n`),
    'the CA with comments': withFlags(`${TYPES_LINE}    #1\n    - '${CA}=/ca.crt'   #2\n`),
    'the CA alone in args': KUBEADM.replace('    image:', `    args:\n    - ${CA}=/ca.crt #1\n    image:`),
    'args as first key': KUBEADM.replace('  - command:', `  - args: [${CA}, /ca.crt]\n    command:`),
    'empty values': withSpec('  dnsPolicy: #1\n  dnsConfig: {}\n').replace(/annotations:\n.*/, 'annotations:'),
    'a resolver of its own': withSpec(
      '  dnsPolicy: "None" #1\n  dnsConfig:\n    nameservers: [192.0.2.9] #2\n    searches:\n      #3\n' +
        '      - svc.cluster.local #4\n    options:\n      - value: "5" #5\n        name: ndots\n      - name: rotate\n',
    ),
    'an anchor': KUBEADM.replace('  annotations:', '  annotations: &a').replace('status: {}', 'status: *a'),
  }),
)('takes a manifest with %s', (_, text) => {
  expectRoundTrip(text);
  expectRoundTrip(text.replaceAll('\n', '\r\n'));
});

test('any layout of any flags is patched, and comes back byte for byte', () => {
  const flag = (name, value) => fc.constantFrom([], [`${name}=${value}`], [name, value]);
  const flags = fc.tuple(flag(CA, '/ca.crt'), flag('--v', '2'), flag(TYPES, 'InternalIP,Hostname'), flag('--a', 'b'));
  const dnsConfig = fc.record(
    {
      nameservers: fc.subarray(['192.0.2.7', OURS, '192.0.2.8']),
      searches: fc.subarray(['cluster.local', 'corp.example']),
      options: fc.subarray([{ name: 'ndots', value: '5' }, { name: 'edns0' }, { name: 'timeout', value: '2' }]),
    },
    { requiredKeys: [] },
  );
  const styles = fc.constantFrom(
    (pod) => JSON.stringify(pod),
    (pod) => JSON.stringify(pod, undefined, '\t'),
    (pod) => JSON.stringify(pod, undefined, 4).replaceAll('\n', '\r\n'),
    (pod) => stringify(pod, { indent: 4, defaultStringType: 'QUOTE_SINGLE' }),
    (pod) => `---\n${stringify(pod, { collectionStyle: 'flow' })}`,
    (pod) => stringify(pod, { indentSeq: false }).replace(/\n/g, (_, at) => ` #${at}\n`),
  );
  const property = fc.property(flags, fc.nat(6), fc.option(dnsConfig), styles, (uses, split, dnsConfig, style) => {
    const args = uses.flat();
    const containers = [{ command: ['kube-apiserver', ...args.slice(0, split)], args: args.slice(split) }];
    expectRoundTrip(style({ kind: 'Pod', metadata: { name: 'a' }, spec: { dnsConfig, containers } }));
  });
  fc.assert(property, { numRuns: 60 });
});

test('undo keeps later edits', () => {
  const edit = (text) =>
    text.replace('v1.34.3', 'v1.34.4 # newer').replace('    - --allow', '    - --v=2\n    - --allow');
  expect(revertManifest(edit(patch(KUBEADM)))).toBe(edit(KUBEADM));
  const withMore = patch(KUBEADM).replace('    options:\n', '    options:\n    - name: edns0\n');
  expect(load(revertManifest(withMore)).spec).toEqual({
    ...load(KUBEADM).spec,
    dnsConfig: { options: [{ name: 'edns0' }] },
  });
});

test.each([
  ['InternalIP,ExternalIP,Hostname', 'Hostname,InternalIP', 'InternalIP,Hostname'],
  ['InternalIP,Hostname,ExternalIP', 'Hostname,InternalIP,ExternalDNS', 'InternalIP,Hostname,ExternalDNS'],
  ['InternalIP', 'Hostname,InternalIP,ExternalIP', 'InternalIP,ExternalIP'],
  ['Hostname,InternalIP', 'Hostname,ExternalIP', 'Hostname,ExternalIP'],
  ['InternalIP,Hostname', 'ExternalIP,Hostname,InternalIP', 'ExternalIP,Hostname,InternalIP'],
])('undo puts Hostname back where it was in %s, in a list that became %s', (original, edited, expected) => {
  const withTypes = (text, types) => text.replace(/(address-types=).*/, `$1${types}`);
  expect(revertManifest(withTypes(patch(withTypes(KUBEADM, original)), edited))).toBe(withTypes(KUBEADM, expected));
});

test('stray spaces and commas among the address types are dropped', () => {
  const patched = expectRoundTrip(withFlags(`    - ${TYPES}=InternalIP, ExternalIP,, Hostname\n`));
  expect(patched).toContain(`${TYPES}=Hostname,InternalIP,ExternalIP\n`);
});

describe('the resolver', () => {
  const dnsConfig = (text, resolvConf) => load(patch(text, { resolvConf })).spec.dnsConfig;

  test('has at most three nameservers, all valid', () => {
    const host = ['fe80::1%eth0', OURS, '192.0.2.1 # a', '192.0.2.2', '192.0.2.3'].map((ip) => `nameserver ${ip}\r\n`);
    expect(dnsConfig(KUBEADM, host.join('')).nameservers).toEqual([OURS, '192.0.2.1', '192.0.2.2']);
  });

  test("asks for the name itself first with no search domain too, where Go would search the host's own", () => {
    expect(dnsConfig(KUBEADM, 'search .').options).toContainEqual({ name: 'ndots', value: '0' });
  });

  test('has no more search domains than an older kubelet takes', () => {
    const domains = ['a', 'b', 'c', 'd', 'e'].map((letter) => `${letter.repeat(55)}.example`);
    expect(dnsConfig(KUBEADM, `search ${domains.join(' ')}`).searches).toEqual(domains.slice(0, 4));
  });

  test("tries the host's search domains only after the name itself, and never the cluster's", () => {
    const config = dnsConfig(KUBEADM, 'search Corp.Example. . a.svc.cluster.local\noptions rotate ndots:5 edns0');
    expect(config.searches).toEqual(['corp.example']);
    expect(config.options).toEqual([{ name: 'edns0' }, { name: 'ndots', value: '0' }, { name: 'timeout', value: '2' }]);
  });
});

test("the kubelets' CA is removed only when told, and then stays removed", () => {
  const text = withFlags(`${TYPES_LINE}    - ${CA}=/ca.crt\n`);
  expect(() => patch(text, { kubeletCa: undefined })).toThrow(/x509.*--kubelet-ca remove/s);
  expect(patch(text, { kubeletCa: 'keep' })).toContain(`- ${CA}=/ca.crt`);
  expect(patch(patch(text), { kubeletCa: undefined })).toBe(patch(text));
});

test.each([
  ['', 'empty'],
  ['kind: Deployment', 'kind is not "Pod"'],
  [KUBEADM.replaceAll('\n', '\r'), 'CR alone'],
  [KUBEADM.replace(': ', ':\u00a0'), 'no-break spaces'],
  [`${KUBEADM}---\n${KUBEADM}`, '2 documents'],
  [withSpec('\tdnsPolicy: None\n'), /line \d+ is not valid YAML \(tab as indent\)/],
  [withSpec('  dnsConfig: [a]\n'), 'spec.dnsConfig'],
  [KUBEADM.replaceAll('kube-apiserver', 'etcd'), 'no kube-apiserver container'],
  [KUBEADM.replace('    - kube-apiserver\n', '    - sh\n    - -c\n    - exec kube-apiserver --v=2\n'), 'in a script'],
  [withFlags(`    - ${TYPES} InternalIP\n`), 'Put = in place of the space'],
  [withFlags(`${TYPES_LINE}    - ${CA} /ca.crt\n`), 'Put = in place of the space'],
  [patch(KUBEADM).replace('"version":1', '"version":2'), 'newer format'],
])('refusal %#', (text, message) => {
  expect(() => patch(text)).toThrow(message);
});

describe('limits', () => {
  const times = (count, item, separator = ',') =>
    Array.from({ length: count }, (_, index) => item(index)).join(separator);

  test.each(
    Object.entries({
      'a long list': withSpec(`  a: [${'1,'.repeat(125_000)}]\n`),
      'deep nesting': withSpec(`  a: ${'['.repeat(20_000)}${']'.repeat(20_000)}\n`),
      'nesting that exhausts the stack': withSpec(`  a: ${'['.repeat(9_000)}${']'.repeat(9_000)}\n`),
      'an alias of its own parent': withSpec('  a: &a [*a]\n'),
      'many keys': withSpec(`  a: {${times(20_000, (index) => `k${index}`)}}\n`),
      'aliases of a long text': withSpec(`  a: &a ${'x'.repeat(200_000)}\n  b: [${'*a,'.repeat(90)}]\n`),
      'aliases of a long list': withSpec(`  a: &a [${'1,'.repeat(1_000)}]\n  b: [${'*a,'.repeat(90)}]\n`),
      'a flag repeated': withFlags(TYPES_LINE.repeat(2_000)),
      'a flag with a long list': withFlags(`    - ${TYPES}=${times(30_000, String)}\n`),
      'many search domains': withSpec(`  dnsConfig: {searches: [${times(4_000, (index) => `a${index}`)}]}\n`),
      'a layout too unusual to record': withFlags(`${TYPES_LINE}    - >-\n      ${CA}=${'a\n      '.repeat(5_000)}a\n`),
      'no room left for our changes': `${KUBEADM}#${'x'.repeat(256 * 1024 - KUBEADM.length - 10)}\n`,
    }),
  )('a manifest with %s is refused, with the limit named', (_, text) => {
    expect(() => patch(text)).toThrow(/the limit of \d+/);
  });

  test("the host's resolver options are limited too", () => {
    expect(() => patch(KUBEADM, { resolvConf: `options ${times(30_000, String, ' ')}` })).toThrow('the limit of');
  });

  test('a manifest that lists 1,000 nodes in hostAliases is patched', () => {
    const alias = (index) => `  - ip: 127.0.0.1\n    hostnames:\n    - edge-${index}\n`;
    const text = withSpec(`  hostAliases:\n${times(1_000, alias, '')}`);
    expect(revertManifest(patch(text))).toBe(text);
  });

  test('a manifest with 2,000 flags is patched', () => {
    const text = withFlags(TYPES_LINE + times(2_000, (index) => `    - --flag-${index}=a\n`, ''));
    expect(revertManifest(patch(text))).toBe(text);
  });
});
