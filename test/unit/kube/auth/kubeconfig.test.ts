import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadKubeconfig } from '../../../../src/kube/auth/kubeconfig.ts';
import { scratch } from '../../../support/process.ts';
import { writeKubeconfig } from '../../../support/servers/kubeconfig.ts';

const fileFor = (host) => writeKubeconfig({ server: `https://${host}` }, { token: 'secret' });
const serverOf = (choice, env) => loadKubeconfig(choice, env).getCurrentCluster().server;

function rewritten(change) {
  const path = fileFor('127.0.0.1');
  writeFileSync(path, change(readFileSync(path, 'utf8')));
  return path;
}

test('the order is the flag, KUBECONFIG, the pod, the home folder, and then no guess', () => {
  const HOME = scratch();
  mkdirSync(join(HOME, '.kube'));
  writeFileSync(join(HOME, '.kube/config'), readFileSync(fileFor('127.0.0.4')));
  const pod = { KUBERNETES_SERVICE_HOST: '127.0.0.3', KUBERNETES_SERVICE_PORT: '443' };
  for (const [name, value] of Object.entries(pod)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const KUBECONFIG = fileFor('127.0.0.2');

  expect(serverOf({ kubeconfig: fileFor('127.0.0.1') }, { KUBECONFIG, ...pod, HOME })).toBe('https://127.0.0.1');
  expect(serverOf({}, { KUBECONFIG, ...pod, HOME })).toBe('https://127.0.0.2');
  expect(serverOf({}, { ...pod, HOME })).toBe('https://127.0.0.3:443');
  expect(serverOf({}, { HOME })).toBe('https://127.0.0.4');
  expect(() => serverOf({}, { HOME: scratch() })).toThrow('No cluster is configured');
  expect(() => serverOf({}, { KUBECONFIG: '/missing', HOME })).toThrow('names no file that exists');
});

test('of several files the first wins, and missing or empty ones are skipped', () => {
  const other = rewritten((text) => text.replaceAll('rig', 'other').replace('127.0.0.1', '127.0.0.3'));
  const KUBECONFIG = ['/missing', rewritten(() => ''), fileFor('127.0.0.1'), fileFor('127.0.0.2'), other].join(':');
  expect(serverOf({}, { KUBECONFIG })).toBe('https://127.0.0.1');
  expect(serverOf({ context: 'other' }, { KUBECONFIG })).toBe('https://127.0.0.3');
  expect(() => serverOf({ context: 'typo' }, { KUBECONFIG })).toThrow(/no context "typo".*"rig".*"other"/);
});

test('a file from Windows works', () => {
  const windows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  for (const encoding of ['utf8', 'utf16le']) {
    expect(serverOf({ kubeconfig: rewritten((text) => Buffer.from(windows(text), encoding)) }, {})).toBe(
      'https://127.0.0.1',
    );
  }
});

test('lines may end with CR alone, and a no-break space is named', () => {
  expect(serverOf({ kubeconfig: rewritten((text) => text.replaceAll('\n', '\r')) }, {})).toBe('https://127.0.0.1');
  expect(() => serverOf({ kubeconfig: rewritten((text) => text.replace(': ', ':\u00a0')) }, {})).toThrow('no-break');
});

test('a broken file is named, and not quoted', () => {
  const kubeconfig = rewritten((text) => text.replace('token: secret', 'token: secret: ['));
  expect(() => serverOf({ kubeconfig }, {})).toThrow(
    /^--kubeconfig ".*" cannot be used: line \d+ is not valid YAML \([a-z ]+\)\.$/,
  );
  expect(() => serverOf({ kubeconfig: '/missing' }, {})).toThrow(/ENOENT/);
});

test('a field of the wrong type is named', () => {
  const kubeconfig = writeKubeconfig({ server: 'https://127.0.0.1' }, { exec: { command: 'aws', args: 'eks' } });
  expect(() => serverOf({ kubeconfig }, {})).toThrow('user.exec.args is missing or of the wrong type');
});

test('plain HTTP must be allowed explicitly', () => {
  const cluster = { server: 'http://127.0.0.1:8001' };
  expect(() => serverOf({ kubeconfig: writeKubeconfig(cluster, {}) }, {})).toThrow('insecure-skip-tls-verify');
  expect(serverOf({ kubeconfig: writeKubeconfig({ ...cluster, 'insecure-skip-tls-verify': true }, {}) }, {})).toBe(
    cluster.server,
  );
});
