// What doctor does where it cannot see, or cannot reach the API server.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { PODS } from '../../support/cluster.ts';
import { bareEnv, runProgram } from '../../support/controller.ts';
import { expectFailure } from '../../support/doctor/expectations.ts';
import { RBAC } from '../../support/doctor/stage.ts';
import { test, worldWith } from '../../support/doctor/world.ts';
import { PROGRAM, ROOT } from '../../support/paths.ts';
import { freePort, runProcess } from '../../support/process.ts';
import { makeCertificate } from '../../support/servers/certificates.ts';
import { notJson, reply } from '../../support/servers/faults.ts';
import { writeKubeconfig } from '../../support/servers/kubeconfig.ts';
import { startProxy } from '../../support/servers/proxy.ts';
import { unshare } from '../../support/tools/tools.ts';

const IDS = `api-access tunnel-service tunnel-endpoints controller records ports node-addresses dns-config dns-answers
  apiserver-flags apiserver-resolver kubelet-reach agent-address scrapers`.split(/\s+/);

describe('what cannot be seen is skipped', () => {
  test('a managed control plane', async ({ world }) => {
    await world.cluster.delete(`${PODS}/kube-apiserver?gracePeriodSeconds=0`);
    const report = await world.doctor();
    expect(report.withStatus('skip').map(({ id }) => id)).toEqual(['apiserver-flags', 'apiserver-resolver']);
    expect(report.withStatus('pass')).toHaveLength(12);
  });

  /** The flag that makes doctor a user with only these rules. */
  async function asUserWith({ cluster, rig }, name: string, rules: object[]) {
    const accounts = '/api/v1/namespaces/kube-system/serviceaccounts';
    await cluster.post(accounts, { metadata: { name } });
    await cluster.post(`${RBAC}/clusterroles`, { metadata: { name }, rules });
    const subjects = [{ kind: 'ServiceAccount', name, namespace: 'kube-system' }];
    await cluster.post(`${RBAC}/clusterrolebindings`, {
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name },
      subjects,
    });
    const { token } = (await cluster.post(`${accounts}/${name}/token`, { spec: {} })).status;
    return `--kubeconfig=${rig.kubeconfigFor({ token })}`;
  }

  test('a user with no rights gets an error, and no clean bill', async ({ world }) => {
    const kubeconfig = await asUserWith(world, 'nobody', []);
    for (const flags of [[], ['--output=json'], ['--profile=raven', '--leader-elect=false']]) {
      expect(await runProgram(['doctor', kubeconfig, ...flags])).toEqual({
        status: 2,
        stdout: '',
        stderr: expect.stringMatching(/^error: nothing could be checked .*you lack the right to .*"Rights"/),
      });
    }
  });

  test('a user who may only read objects', async ({ world }) => {
    const resources = [
      'nodes',
      'pods',
      'services',
      'configmaps',
      'deployments',
      'daemonsets',
      'leases',
      'endpointslices',
    ];
    const report = await world.doctor(
      await asUserWith(world, 'viewer', [{ apiGroups: ['*'], resources, verbs: ['get', 'list', 'watch'] }]),
    );
    expect(report.checks.filter(({ status }) => status !== 'pass')).toMatchObject([
      { id: 'api-access', status: 'skip', message: expect.stringContaining('create subjectaccessreviews') },
      { id: 'dns-answers', status: 'skip', message: expect.stringContaining('get pods/portforward') },
      { id: 'kubelet-reach', status: 'skip', message: expect.stringContaining('get pods/log') },
    ]);
  });

  test('the rights in the docs are enough', async ({ world }) => {
    const page = readFileSync(join(ROOT, 'docs/troubleshooting.md'), 'utf8');
    const { rules } = parse(/```yaml\n(apiVersion: rbac[^`]*)```/.exec(page)[1]);
    expect((await world.doctor(await asUserWith(world, 'documented', rules))).withStatus('pass')).toHaveLength(
      IDS.length,
    );
  });
});

describe('api-access', () => {
  async function expectNoContact({ status, stdout }, cause: string, message: RegExp) {
    const [first, ...rest] = JSON.parse(stdout).checks;
    expect(first).toMatchObject({ id: 'api-access', status: 'fail', cause, message: expect.stringMatching(message) });
    expect(rest.map((check) => check.status)).toEqual(Array(13).fill('skip'));
    expect(status).toBe(1);
    return first;
  }
  const args = (kubeconfig: string) => ['doctor', '--output=json', `--kubeconfig=${kubeconfig}`];
  const runAgainst = (server: string) => runProgram(args(writeKubeconfig({ server }, { token: 't' })));

  test('the API server refuses connections', async () => {
    await expectNoContact(
      await runAgainst(`https://127.0.0.1:${await freePort()}`),
      'api-unreachable',
      /connect ECONNREFUSED/,
    );
  });

  test('it never answers', async () => {
    const server = createServer(() => {}).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    await expectNoContact(
      await runAgainst(`https://127.0.0.1:${server.address().port}`),
      'api-unreachable',
      /no answer within 5 s/,
    );
  });

  test('its name does not resolve', async () => {
    const kubeconfig = writeKubeconfig({ server: 'https://api.invalid:6443' }, { token: 't' });
    // With no network, the query cannot leave the machine.
    const result = await runProcess(unshare(), ['-rn', process.execPath, PROGRAM, ...args(kubeconfig)], {
      env: bareEnv(),
    });
    expect((await expectNoContact(result, 'api-unreachable', /api\.invalid/)).fix).toMatch(/\/etc\/hosts.*hostAliases/);
  });

  test.for([
    ['an error', reply(503, '')],
    ['a page of a proxy', notJson],
  ])('it answers with %s, and so needs no start', async ([, fault], { stage: { rig } }) => {
    const proxy = await startProxy(rig);
    onTestFinished(() => proxy.stop());
    proxy.inject({}, fault);
    const { fix } = await expectNoContact(await runProgram(args(proxy.kubeconfig)), 'api-unreachable', /127\.0\.0\.1/);
    expect(fix).toMatch(/^Read the logs/);
  });

  test('its certificate or our token is not accepted', async ({ stage: { rig } }) => {
    await expectNoContact(await runAgainst(rig.server), 'api-credentials', /certificate/);
    await expectNoContact(await runProgram(args(rig.kubeconfigFor({ token: 'old' }))), 'api-credentials', /HTTP 401/);
  });
});

describe('kubelet-reach, where the flags of kube-apiserver cannot be seen', () => {
  async function managedWith(flag: string) {
    const world = await worldWith({ apiServerArgs: [flag] });
    await world.replaceApiServer(undefined);
    return world;
  }

  test('certificate', async () => {
    const world = await managedWith(`--kubelet-certificate-authority=${(await makeCertificate('ca')).certFile}`);
    const { fix } = await expectFailure(world, 'kubelet-reach kubelet-ca');
    expect(fix).toContain('--kubelet-ca=remove');
  });

  test('Hostname is not first', async () => {
    const world = await managedWith('--kubelet-preferred-address-types=InternalIP');
    await expectFailure(world, 'kubelet-reach hostname-not-first');
  });
});
