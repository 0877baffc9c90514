import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unwireCorefile, wireCorefile } from '../../../../src/wiring/coredns/corefile-edit.ts';
import { K3S_COREFILE, KUBEADM_COREFILE } from '../../../support/wiring/corefiles.ts';

const wire = (text, choice = {}) => wireCorefile(text, { key: 'nodes', names: [], ...choice });
const withPlugin = (text, plugin) => text.replace('    loop\n', `    ${plugin}\n    loop\n`);

test('undo gives back any layout, with later edits, and even after comments are dropped', () => {
  const layouts = fc.subarray([
    (text) => text.replaceAll('    ', '\t'),
    (text) => text.replace(/^ +/gm, ''),
    (text) => text.replaceAll('\n', ' # hosts }\n'),
    (text) => text.replaceAll('\n', '\n\n'),
    (text) => `a.example {\n  whoami\n}\n${text}`,
    (text) => text.replace('.:53', 'dns://.:1053'),
    (text) => text.replaceAll('\n', '\r\n'),
    (text) => text.trimEnd(),
  ]);
  const edit = (text) => text.replace('cache 30', 'cache 9').replace('/etc/resolv.conf', '192.0.2.1');
  const property = fc.property(fc.constantFrom(KUBEADM_COREFILE, K3S_COREFILE), layouts, (base, changes) => {
    const original = changes.reduce((text, change) => change(text), base);
    const wired = wire(original);
    expect(wired).toContain('hosts /etc/tunnel-dns/nodes {');
    expect(wire(edit(wired))).toBe(edit(wired));
    expect(wire(wired, { key: 'other' })).toBe(wire(original, { key: 'other' }));
    expect(unwireCorefile(edit(wired).replace(/# Added.*/, ''))).toBe(edit(original));
  });
  fc.assert(property);
});

test('a server of another zone is wired only where a node is in that zone', () => {
  const text = `corp.example:53 {\n  forward . 192.0.2.1\n}\n${KUBEADM_COREFILE}`;
  expect(wire(text, { names: ['a.notcorp.example'] }).match(/hosts /g)).toHaveLength(1);
  expect(wire(text, { names: ['a.corp.example'] }).match(/hosts /g)).toHaveLength(2);
});

test('a Corefile that was wired by hand is left alone', () => {
  const text = withPlugin(KUBEADM_COREFILE, 'hosts /etc/edge/nodes');
  expect(wire(text, { mountedAt: '/etc/edge/nodes' })).toBe(text);
});

const FILES = { 'custom/a.override': 'hosts {\n}', indirect: 'import custom/a.overrid?', zone: 'file db.example' };
const place = {
  path: '/etc/Corefile',
  files: Object.entries(FILES).map(([name, text]) => ({ path: `/etc/${name}`, text })),
};

test.each(['custom/a', 'a.override', '*.override', 'other/*'])(
  '"import %s" does not take custom/a.override',
  (pattern) => {
    expect(wire(withPlugin(KUBEADM_COREFILE, `import ${pattern}`), { place })).toContain('hosts /etc/tunnel-dns/nodes');
  },
);

test.each([
  ['cluster.local {\n}\n', 'no server block for the zone "."'],
  ['.:54 {\n}\n.:55 {\n}\n', 'none on port 53'],
  ['.:53 { whoami }', 'on a line of its own'],
  [withPlugin(KUBEADM_COREFILE, 'import custom/*.override'), 'an imported file'],
  [withPlugin(KUBEADM_COREFILE, 'import indirect'), 'an imported file'],
  [withPlugin(K3S_COREFILE, 'import zone'), 'the file plugin'],
  [`(h) {\nhosts\n}\n${withPlugin(KUBEADM_COREFILE, 'import h')}`, 'a snippet'],
  [withPlugin(K3S_COREFILE, 'file db.example'), 'the file plugin'],
  [withPlugin(K3S_COREFILE, 'forward a.example 192.0.2.1'), 'exactly one "forward ."'],
  [K3S_COREFILE.replace('ttl 60', '192.0.2.1 db.svc.cluster.local'), '"db.svc.cluster.local"'],
])('refusal %#', (text, message) => {
  expect(() => wire(text, { place })).toThrow(message);
});

test('undo does not drop what was added to our own server block', () => {
  const edited = wire(K3S_COREFILE).replace('bind 127.0.0.1', 'bind 127.0.0.1\nlog');
  expect(() => unwireCorefile(edited)).toThrow('our server block was edited');
});

test.each([
  ['kubeadm', KUBEADM_COREFILE],
  ['k3s', K3S_COREFILE],
])('no edit drops a name that was added to our hosts block: %s', (_, original) => {
  const edited = wire(original).replace('ttl 5', 'ttl 5\n192.0.2.7 registry.example');
  const refusal = `line ${edited.split('\n').indexOf('192.0.2.7 registry.example') + 1}: this entry would be lost`;
  expect(wire(edited)).toBe(edited);
  expect(() => unwireCorefile(edited)).toThrow(refusal);
  expect(() => wire(edited, { key: 'other' })).toThrow(refusal);
  expect(unwireCorefile(wire(original).replace('ttl 5', 'ttl 1'))).toBe(original);
});
