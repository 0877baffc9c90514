// Every file that we read is used or refused under the image's heap, and output that is cut off is an error.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bareEnv } from '../support/controller.ts';
import { PROGRAM, ROOT } from '../support/paths.ts';
import { runProcess, scratch } from '../support/process.ts';
import { writeKubeconfig } from '../support/servers/kubeconfig.ts';
import { imageEnv } from '../support/tools/image-runtime.ts';

const MANIFEST = join(ROOT, 'test/fixtures/kube-apiserver.yaml');
const SERVER = { server: 'https://127.0.0.1:1' };
const times = (count, print, separator = ',') => Array.from({ length: count }, (_, i) => print(i)).join(separator);

function fileWith(text) {
  const path = join(scratch(), 'file');
  writeFileSync(path, text);
  return path;
}

function namedPipe() {
  const path = join(scratch(), 'pipe');
  execFileSync('mkfifo', [path]);
  return path;
}

const resolvConf = `--resolv-conf=${fileWith('nameserver 127.0.0.2\n')}`;
const planFrom = (path) => ['plan', `--from=${path}`, '--tunnel-address=127.0.0.9'];
const setup = (path, resolver = resolvConf) => [
  'setup',
  'apiserver',
  `--manifest=${path}`,
  '--nameserver=127.0.0.9',
  resolver,
];
const withKubeconfig = (path) => ['plan', `--kubeconfig=${path}`];
// Not a measure of speed: it only ends a program that hangs.
const run = (args) => runProcess('timeout', ['60', process.execPath, PROGRAM, ...args], { env: bareEnv(imageEnv()) });

async function expectRefusal(args, message) {
  const { status, stderr } = await run(args);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(status).toBe(2);
}

const ALIAS_BOMB = `a0: &a0 [x, x]\n${times(40, (i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`, '\n')}`;
const STRUCTURES = {
  'arrays nested 20,000 deep': () => '['.repeat(20_000) + ']'.repeat(20_000),
  'objects nested 20,000 deep': () => `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`,
  'YAML nested 20,000 deep': () => `${'- '.repeat(20_000)}x`,
  'aliases nested 2,000 deep': () => `a0: &a0 [x]\n${times(2_000, (i) => `a${i + 1}: &a${i + 1} [*a${i}]`, '\n')}`,
  '2.5 million {} in JSON': () => `{"kind":"Node","a":[${times(2_500_000, () => '{}')}]}`,
  '2.5 million {} in YAML': () => `kind: Node\na: [${times(2_500_000, () => '{}')}]`,
  '4 million escapes in JSON': () => JSON.stringify({ a: '\n'.repeat(4e6) }),
  '4 million escapes in YAML': () => `a: '${"''".repeat(4e6)}'`,
  '99,000 stray brackets': () => `a: b\n${']'.repeat(99_000)}`,
  'aliases that double 40 times': () => ALIAS_BOMB,
};
const READERS = { 'saved objects': planFrom, 'a kubeconfig': withKubeconfig, 'a manifest': setup };

describe.for(Object.keys(READERS))('%s', (reader) => {
  test.for(Object.keys(STRUCTURES))('with %s is refused', (structure) =>
    expectRefusal(
      READERS[reader](fileWith(STRUCTURES[structure]())),
      /^error: .*(limit of \d+|no "kind"|not valid YAML)/,
    ),
  );
  test('/dev/zero: the limit is named', () => expectRefusal(READERS[reader]('/dev/zero'), /limit/));
  test('a folder is refused', () => expectRefusal(READERS[reader](scratch()), /cannot be used/));
  test('a pipe that nobody writes to is refused', () => expectRefusal(READERS[reader](namedPipe()), /stayed empty/));
});

test.for([
  ['a list of 125,000 entries', `x: [${times(125_000, () => 'a')}]`],
  ['bad syntax before such a list', `a: b: c\nx: [${times(125_000, () => 'a')}]`],
  ['250,000 stray brackets', ']'.repeat(250_000)],
])('a manifest with %s: the limit is named', ([, tail]) =>
  expectRefusal(setup(fileWith(`${readFileSync(MANIFEST, 'utf8')}${tail}\n`)), /limit of \d+/),
);

test.for([
  ['resolv.conf', () => setup(MANIFEST, '--resolv-conf=/dev/zero')],
  ['a CA file', () => withKubeconfig(writeKubeconfig({ ...SERVER, 'certificate-authority': '/dev/zero' }, {}))],
  ['a token file', () => withKubeconfig(writeKubeconfig(SERVER, { tokenFile: '/dev/zero' }))],
  ['a client certificate', () => withKubeconfig(writeKubeconfig(SERVER, { 'client-certificate': '/dev/zero' }))],
  ['a client key', () => withKubeconfig(writeKubeconfig(SERVER, { 'client-key': '/dev/zero' }))],
])('%s that has no end: the limit is named', ([, args]) => expectRefusal(args(), /limit of \d+ [KM]iB/));

const node = (name, more = {}) => JSON.stringify({ kind: 'Node', metadata: { name }, ...more });
const cloudNode = (i) =>
  node(`node-${i}`, { status: { addresses: [{ type: 'InternalIP', address: `127.1.${i >> 8}.${i & 255}` }] } });

test.for([
  ['50,001 Nodes', () => times(50_001, cloudNode, '\n'), /limit of 50000 objects/],
  ['names of 1 MiB', () => times(200, (i) => node(`${i}`.repeat(1 << 20).slice(0, 1 << 20)), '\n'), /limit of 16 MiB/],
  ['8 million blank lines', () => `kind: Node${'\n'.repeat(8e6)}`, /limit of \d+ YAML tokens/],
])('saved objects with %s: the limit is named', ([, text, message]) =>
  expectRefusal(planFrom(fileWith(text())), message),
);

test.for([
  ['50,000 Nodes', () => times(50_000, cloudNode, '\n'), /50000 to add/],
  ['50,000 Nodes with no address', () => times(50_000, (i) => node(`node-${i}`), '\n'), /node-0: it reports no valid/],
  ['490,000 bad addresses', () => node('a', { status: { addresses: Array(490_000).fill(1) } }), /addresses.0 is/],
  ['490,000 empty addresses', () => node('a', { status: { addresses: Array(490_000).fill({}) } }), /a: it reports no/],
  [
    '240,000 bad labels',
    () => `{"kind":"Node","metadata":{"name":"a","labels":{${times(240_000, (i) => `"a${i}":[]`)}}}}`,
    /labels is/,
  ],
  ['a million escapes in JSON', () => node('a', { note: 'a\n'.repeat(1 << 20) }), /a: it reports no/],
  [
    'a quoted string at the limit of YAML',
    () => `---\n${node('a', { note: 'a\n'.repeat(660_000) })}`,
    /a: it reports no/,
  ],
  ['33,000 {} in YAML', () => `kind: Node\nmetadata: {name: a}\nb: [${times(33_000, () => '{}')}]`, /a: it reports no/],
])('saved objects with %s are done', async ([, text, message]) => {
  const { status, stdout, stderr } = await run(planFrom(fileWith(text())));
  expect(stdout + stderr).toMatch(message);
  expect(status).toBeLessThan(2);
});

describe.for([
  ['plan', () => planFrom(fileWith(times(100, cloudNode, '\n')))],
  ['setup apiserver', () => setup(MANIFEST)],
  ['--help', () => ['--help']],
])('the output of %s', ([, args]) => {
  const shell = (script) =>
    runProcess('bash', ['-c', script, 'bash', process.execPath, PROGRAM, ...args()], {
      env: bareEnv(),
      cwd: scratch(),
    });
  const failed = { status: 2, stderr: expect.stringContaining('The output is incomplete') };

  test('on a full disk is an error', async () => expect(await shell('"$@" >/dev/full')).toMatchObject(failed));
  // The limit gives what a disk does as it fills up: a short write, and then an error.
  test('that is cut off is an error', async () => expect(await shell('ulimit -f 1; "$@" >out')).toMatchObject(failed));
  test('to a file, or to a reader that has gone, is no error', async () => {
    const { status, stdout } = await shell('"$@"');
    expect(await shell('"$@" >out; status=$?; cat out; exit $status')).toMatchObject({ status, stdout });
    expect(await shell('set -o pipefail; "$@" | true')).toMatchObject({ status });
    expect(await shell('"$@" 2>/dev/full')).toMatchObject({ status, stdout });
  });
});
