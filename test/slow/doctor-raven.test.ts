// Each test breaks a working Raven in one way.
import { describe, expect, onTestFinished } from 'vitest';
import { QUICK_ELECTION, startController } from '../support/controller.ts';
import { DEPLOYMENTS } from '../support/doctor/deployments.ts';
import { expectFailure } from '../support/doctor/expectations.ts';
import { OURS } from '../support/doctor/objects.ts';
import { GATEWAYS, moveToRaven, RAVEN_CONFIG, reconcileRaven } from '../support/doctor/raven.ts';
import { test, type World } from '../support/doctor/world.ts';

test.beforeEach(({ world }) => moveToRaven(world));

async function expectHealthy(world: World) {
  const report = await world.doctor();
  expect([...report.withStatus('fail'), ...report.withStatus('warn')]).toEqual([]);
  expect(report.of('kubelet-reach').status).toBe('pass');
  return report;
}

/** yurt-manager gets its turn between the fix and the next run. */
async function expectFixLasts(world: World, { fix }) {
  await world.paste(fix);
  await reconcileRaven(world);
  await expectHealthy(world);
}

describe('the profile', () => {
  test('is told from the cluster, where no Deployment has it', async ({ world }) => {
    await world.cluster.delete(`${DEPLOYMENTS}/${OURS}`);
    await world.sync();
    const args = ['--profile=raven', ...QUICK_ELECTION];
    const controller = await startController({ kubeconfig: world.rig.kubeconfig, args });
    onTestFinished(() => controller.stop());
    const report = await world.doctor(`--dns-server=127.0.0.1:${world.dns.port}`);
    expect(report.withStatus('fail')).toEqual([]);
    expect(report.of('tunnel-service').message).toContain('x-raven-proxy-internal-svc takes port 10250');
  });

  test('is wrong', async ({ world }) => {
    await expectFailure(
      world,
      'tunnel-service',
      /The profile is yurt-tunnel, but the cluster runs raven/,
      '--profile=yurt-tunnel',
      '--tunnel-address=cluster-ip',
    );
  });
});

describe("a node's Gateway", () => {
  const edgeNodesAnswer = (world: World, answer) => {
    world.tunnel.answer = (host) => (host === 'cloud-1' ? 200 : answer);
  };

  test('has no active proxy endpoint', async ({ world }) => {
    expect((await expectHealthy(world)).of('kubelet-reach').message).toContain('in 1 of 1 site');
    await world.cluster.patch(`${GATEWAYS}/gw-shop`, {
      status: { activeEndpoints: [{ nodeName: 'edge-2', type: 'tunnel' }] },
    });
    edgeNodesAnswer(world, [
      400,
      'request is invalid, can not find gateway node for node edge-1, error no active endpoints for gw gw-shop\n',
    ]);
    const { fix } = await expectFailure(
      world,
      'kubelet-reach',
      /its Gateway gw-shop has no active proxy endpoint \(HTTP 400 request is invalid/,
    );
    expect(fix).toMatch(/^Make edge-2 Ready.*Gateway gw-shop/);
  });

  test('has an endpoint that is not connected', async ({ world }) => {
    edgeNodesAnswer(world, [503, 'failed to setup the proxy']);
    const { fix } = await expectFailure(
      world,
      'kubelet-reach',
      /the proxy endpoint of its Gateway gw-shop/,
      '--node=edge-1',
    );
    expect(fix).toMatch(/^See that raven-agent runs on edge-2, the endpoint of Gateway gw-shop/);

    await world.cluster.delete(`${GATEWAYS}/gw-shop`);
    await expectFailure(world, 'kubelet-reach', /edge-1: .*its agent is not connected/, '--node=edge-1');
  });
});

describe('raven-cfg', () => {
  test('has enable-l7-proxy off', async ({ world }) => {
    await world.cluster.patch(RAVEN_CONFIG, { data: { 'enable-l7-proxy': 'false' } });
    await reconcileRaven(world);
    const report = await world.doctor();
    for (const { fix } of report.withStatus('fail')) expect(fix).toContain('enable-l7-proxy');
    expect(report.of('kubelet-reach').message).toContain(
      'enable-l7-proxy is not true in ConfigMap kube-system/raven-cfg',
    );
    await expectFixLasts(world, report.of('kubelet-reach'));
  });

  test('is in another namespace', async ({ world }) => {
    const { data } = await world.cluster.get(RAVEN_CONFIG);
    await world.cluster.delete(RAVEN_CONFIG);
    await world.cluster.post('/api/v1/namespaces/default/configmaps', { metadata: { name: 'raven-cfg' }, data });
    await reconcileRaven(world);
    await expectFixLasts(
      world,
      await expectFailure(world, 'tunnel-service', /raven-cfg is in namespace default, and not in kube-system/),
    );
    expect((await world.cluster.get(RAVEN_CONFIG)).data).toEqual(data);
  });
});

describe("Raven's Service", () => {
  async function changeGateway(world: World, spec: object) {
    await world.cluster.patch(`${GATEWAYS}/gw-cloud`, { spec });
    await reconcileRaven(world);
  }

  test('is missing, since no Gateway is exposed', async ({ world }) => {
    await changeGateway(world, { exposeType: null });
    const { fix } = await expectFailure(world, 'tunnel-service', /does not exist/);
    expect(fix).toMatch(/Gateway gw-cloud spec\.exposeType .* 10250 in spec\.proxyConfig\.proxyHTTPSPort/);
    expect((await world.doctor()).of('kubelet-reach').fix).toBe(fix);
  });

  test.for([
    ['is missing, since the Gateway names no port', null, /does not exist/, '10250'],
    ['lacks 10250', '9445', /no TCP port 10250/, '9445,10250'],
  ])('%s', async ([, proxyHTTPSPort, message, after], { world }) => {
    await changeGateway(world, { proxyConfig: { proxyHTTPSPort } });
    await expectFixLasts(world, await expectFailure(world, 'tunnel-service', message));
    expect((await world.cluster.get(`${GATEWAYS}/gw-cloud`)).spec.proxyConfig.proxyHTTPSPort).toBe(after);
  });
});

test.for([
  [['--controllers=-nodelifecycle,*', '--v=2'], '-nodelifecycle,*'],
  [['--controllers', 'gatewaydns,nodepool', '--v=2', '--controllers=yurtappset'], 'nodepool,yurtappset'],
])("Raven's built-in controller is on, with %j", async ([args, kept], { world }) => {
  await world.editContainer('yurt-manager', (container) => Object.assign(container, { args }));
  await expectFixLasts(
    world,
    await expectFailure(world, 'controller', /still on in Deployment kube-system\/yurt-manager/),
  );
  expect(await world.argsOf('yurt-manager')).toEqual([
    `--controllers=-gateway-dns-controller,${String(kept)}`,
    '--v=2',
  ]);
});
