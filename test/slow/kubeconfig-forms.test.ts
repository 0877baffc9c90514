// Each form of a kubeconfig goes to the real kubectl and to us. The audit log must show the same user for both.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { bareEnv, runProgram } from '../support/controller.ts';
import { PROGRAM } from '../support/paths.ts';
import { runProcess, scratch } from '../support/process.ts';
import { startRig } from '../support/servers/rig.ts';
import { toolPath } from '../support/tools/tools.ts';
import { until } from '../support/wait.ts';

const EXEC_VERSION = 'client.authentication.k8s.io/v1';
const CHAIN_HOST = 'api.example';
const folder = scratch();
const auditLog = join(folder, 'audit.log');
let rig;
let chain;

/** Writes beside the kubeconfig. Returns the name, and so a relative path. */
function beside(name, content) {
  writeFileSync(join(folder, name), content, { mode: 0o755 });
  return name;
}

async function issue(name, ca, extensions = [{ name: 'basicConstraints', cA: true }]) {
  const options = { keyType: 'ec', algorithm: 'sha256', notBeforeDate: new Date(Date.now() - 60_000), extensions, ca };
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], options);
  return { cert, key };
}

const base64 = (text) => Buffer.from(text).toString('base64');
const credential = () =>
  JSON.stringify({ kind: 'ExecCredential', apiVersion: EXEC_VERSION, status: { token: rig.token } });
const plugin = (script = '') => `./${beside('plugin', `#!/bin/sh\nset -e\n${script}\necho '${credential()}'\n`)}`;
const exec = (command, more) => ({ exec: { apiVersion: EXEC_VERSION, interactiveMode: 'Never', command, ...more } });
const admin = (more) => ({ token: rig.token, ...more });
const trusting = (ca) => ({ 'certificate-authority': beside('ca.crt', ca), 'tls-server-name': CHAIN_HOST });

function config({ cluster = {}, user = admin(), clusters = [], users = [], contexts = [] } = {}) {
  const endpoint = { server: rig.server, 'certificate-authority': rig.serving.certFile, ...cluster };
  return stringify({
    clusters: [...clusters, { name: 'rig', cluster: endpoint }],
    users: [...users, { name: 'rig', user }],
    contexts: [...contexts, { name: 'rig', context: { cluster: 'rig', user: 'rig' } }],
    'current-context': 'rig',
  });
}

const FORMS = {
  'half-written entries that are not in use': () =>
    config({
      clusters: [{ name: 'bare' }, { name: 'empty', cluster: {} }, { name: 'null', cluster: null }],
      users: [{ name: 'gone', user: { 'token-file': '/missing', tokenFile: '/missing' } }, { user: {} }],
      contexts: [{ name: 'bare' }, { name: 'no-cluster', context: { user: 'rig' } }],
    }),
  'a final ---': () => `${config()}---\n`,
  'a second document': () => `---\n${config()}---\ncurrent-context: other\n`,
  'a key given twice': () => `current-context: other\n${config()}`,
  'a name that looks like a number': () => config().replaceAll(': rig', ': 0x123456789abcdef012'),
  'insecure-skip-tls-verify: yes': () =>
    config({ cluster: { 'certificate-authority': undefined, 'insecure-skip-tls-verify': 'yes' } }),
  'as-groups': () => config({ user: admin({ as: 'jane', 'as-groups': ['a, b', 'system:masters'] }) }),
  'as-uid and as-user-extra': () => {
    const extra = { 'example.com/Scope': ['one', 'two'] };
    return config({
      user: admin({ as: '节点', 'as-uid': '7', 'as-groups': ['system:masters'], 'as-user-extra': extra }),
    });
  },
  'an empty as': () => config({ user: admin({ as: '', 'as-groups': [] }) }),
  'a CA that is an intermediate': () => config({ cluster: trusting(chain.intermediate.cert) }),
  "a CA that is the server's own certificate": () => config({ cluster: trusting(chain.leaf.cert) }),
  'certificates as data': () =>
    config({
      cluster: {
        ...trusting(''),
        'certificate-authority': undefined,
        'certificate-authority-data': base64(chain.intermediate.cert),
      },
      user: {
        'client-certificate-data': base64(rig.clientCertificate.cert),
        'client-key-data': base64(rig.clientCertificate.key),
      },
    }),
  'certificates beside it': () => {
    const { cert, key } = rig.clientCertificate;
    return config({ user: { 'client-certificate': beside('me.crt', cert), 'client-key': beside('me.key', key) } });
  },
  'a token file beside it, and an old token': () =>
    config({ user: { token: 'old', tokenFile: beside('token', `${rig.token}\r\n`) } }),
  'a token, and a token file that is gone': () => config({ user: admin({ tokenFile: 'gone' }) }),
  'a token, and a plugin that is gone': () => config({ user: admin(exec('./gone')) }),
  'a plugin beside it': () => config({ user: exec(plugin(), { args: null, env: null }) }),
  'a plugin that reads its input': () => config({ user: exec(plugin('cat >/dev/null')) }),
  'a plugin with args and env': () =>
    config({ user: exec(plugin('[ "$1$A" = "one two" ]'), { args: ['one '], env: [{ name: 'A', value: 'two' }] }) }),
};

const events = () =>
  readFileSync(auditLog, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** Who the API server took the program for. */
async function userOf(agent, run) {
  const before = events().length;
  const result = await run();
  expect(result.status, result.stderr).toBeLessThan(agent === 'kubectl' ? 1 : 2);
  const isOurs = ({ userAgent }) => userAgent.startsWith(agent);
  const { user, impersonatedUser } = await until('the audit log', () => events().slice(before).find(isOurs));
  return { user, impersonatedUser };
}

const kubectl = (path) => () =>
  runProcess(toolPath('kubectl'), [`--kubeconfig=${path}`, 'get', '--raw=/api/v1/nodes'], { env: bareEnv() });
const plan = (path) => () => runProgram(['plan', `--kubeconfig=${path}`]);
const write = (text) => join(folder, beside('kubeconfig', text));

async function expectAsKubectl(text) {
  const path = write(text);
  expect(await userOf('tunnel-dns', plan(path))).toEqual(await userOf('kubectl', kubectl(path)));
}

describe('a kubeconfig', () => {
  beforeAll(async () => {
    const intermediate = await issue('intermediate', await issue('root'));
    const leaf = await issue('leaf', intermediate, [
      { name: 'subjectAltName', altNames: [{ type: 2, value: CHAIN_HOST }] },
    ]);
    chain = { intermediate, leaf };
    const rules = [{ level: 'Metadata', omitStages: ['RequestReceived'], resources: [{ resources: ['nodes'] }] }];
    const path = (name, content) => join(folder, beside(name, content));
    rig = await startRig({
      apiServerArgs: [
        `--tls-sni-cert-key=${path('leaf.crt', leaf.cert)},${path('leaf.key', leaf.key)}:${CHAIN_HOST}`,
        `--audit-policy-file=${path('policy', stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }))}`,
        `--audit-log-path=${auditLog}`,
      ],
    });
  });
  afterAll(() => rig.stop());

  test.for(Object.keys(FORMS))('with %s works as in kubectl', (form) => expectAsKubectl(FORMS[form]()));

  test.for([false, true])('gives a plugin the KUBERNETES_EXEC_INFO of kubectl (cluster info: %s)', async (provide) => {
    const seen = join(scratch(), 'seen');
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }];
    const user = exec(plugin(`echo "$KUBERNETES_EXEC_INFO" >> ${seen}`), { provideClusterInfo: provide });
    await expectAsKubectl(config({ cluster: { extensions }, user }));
    const [ours, theirs] = readFileSync(seen, 'utf8').split('\n');
    expect(JSON.parse(ours)).toEqual(JSON.parse(theirs));
  });

  test('with an intermediate CA works through a proxy', async () => {
    const relay = createServer().on('connect', (_, client) => {
      const server = connect(new URL(rig.server).port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
      client.pipe(server).pipe(client);
      for (const socket of [client, server]) socket.on('error', () => {});
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void relay.close());
    const proxyUrl = `http://127.0.0.1:${relay.address().port}`;
    await expectAsKubectl(config({ cluster: { ...trusting(chain.intermediate.cert), 'proxy-url': proxyUrl } }));
  });

  test('can come from a slow pipe, as can its CA', async () => {
    const path = write(config({ cluster: { 'certificate-authority': '/dev/fd/7' } }));
    const script = 'exec "$0" "$1" plan --kubeconfig <(sleep 0.5; cat "$2") 7< <(cat "$3")';
    const args = ['-c', script, process.execPath, PROGRAM, path, rig.serving.certFile];
    const { user } = await userOf('tunnel-dns', () => runProcess('bash', args, { env: bareEnv() }));
    expect(user.username).toBe('admin');
  });

  test.for([
    ['a CA that did not sign', async () => ({ cluster: trusting((await issue('intermediate')).cert) }), /certificate/],
    ['as-groups and no user', () => ({ user: admin({ 'as-groups': ['system:masters'] }) }), /need a user in "as"/],
    ['a user who has no rights', () => ({ user: admin({ as: 'jane' }) }), /Grant the verb/],
  ])('with %s is refused, as by kubectl', async ([, change, message]) => {
    const path = write(config(await change()));
    expect((await kubectl(path)()).status).toBe(1);
    expect(await plan(path)()).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  });
});
