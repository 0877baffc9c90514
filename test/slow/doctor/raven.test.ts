// Each test breaks a working Raven in one way.
import { describe, expect, onTestFinished } from 'vitest';
import { readPage } from '../../manual/pages.ts';
import { QUICK_ELECTION, startController } from '../../support/controller.ts';
import { DEPLOYMENTS } from '../../support/doctor/deployments.ts';
import { expectFailure } from '../../support/doctor/expectations.ts';
import { OURS } from '../../support/doctor/objects.ts';
import { GATEWAYS, moveToRaven, RAVEN_CONFIG, reconcileRaven } from '../../support/doctor/raven.ts';
import { statusOf } from '../../support/doctor/status.ts';
import { test, type World } from '../../support/doctor/world.ts';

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
    expect(report.of('tunnel-service').message).toContain('x-raven-proxy-internal-svc has port 10250');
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
    const { fix } = await expectFailure(world, 'kubelet-reach gateway-down');
    expect(fix).toMatch(/^Make edge-2 Ready.*Gateway gw-shop/);
  });
});

test("the exposed Gateway's node is down, and its Endpoints are left as they were", async ({ world }) => {
  expect(await statusOf(world)).toMatchObject({ causes: [] });
  await world.cluster.setStatus('cloud-1', { conditions: [{ type: 'Ready', status: 'Unknown' }] });
  expect((await statusOf(world)).causes).toContain('fail tunnel-server-down');
});

describe('raven-cfg', () => {
  test('has enable-l7-proxy off', async ({ world }) => {
    await world.cluster.patch(RAVEN_CONFIG, { data: { 'enable-l7-proxy': 'false' } });
    await reconcileRaven(world);
    const report = await world.doctor();
    for (const { fix } of report.withStatus('fail')) expect(fix).toContain('enable-l7-proxy');
    expect(report.of('kubelet-reach').cause).toBe('raven-proxy-off');
    await expectFixLasts(world, report.of('kubelet-reach'));
  });

  test('is in another namespace', async ({ world }) => {
    const { data } = await world.cluster.get(RAVEN_CONFIG);
    await world.cluster.delete(RAVEN_CONFIG);
    await world.cluster.post('/api/v1/namespaces/default/configmaps', { metadata: { name: 'raven-cfg' }, data });
    await reconcileRaven(world);
    await expectFixLasts(world, await expectFailure(world, 'tunnel-service raven-proxy-off'));
    expect((await world.cluster.get(RAVEN_CONFIG)).data).toEqual(data);
  });
});

describe("Raven's Service", () => {
  async function changeGateway(world: World, spec: object) {
    await world.cluster.patch(`${GATEWAYS}/gw-cloud`, { spec });
    await reconcileRaven(world);
  }

  test('lacks 10250', async ({ world }) => {
    await changeGateway(world, { proxyConfig: { proxyHTTPSPort: '9445' } });
    await expectFixLasts(world, await expectFailure(world, 'tunnel-service tunnel-port-missing'));
    expect((await world.cluster.get(`${GATEWAYS}/gw-cloud`)).spec.proxyConfig.proxyHTTPSPort).toBe('9445,10250');
  });
});

test.for([
  [['--controllers=-nodelifecycle,*', '--v=2'], '-nodelifecycle,*'],
  [['--controllers', 'gatewaydns,nodepool', '--v=2', '--controllers=yurtappset'], 'nodepool,yurtappset'],
])("Raven's built-in controller is on, with %j", async ([args, kept], { world }) => {
  await world.editContainer('yurt-manager', (container) => Object.assign(container, { args }));
  await expectFixLasts(world, await expectFailure(world, 'controller built-in-controller'));
  expect(await world.argsOf('yurt-manager')).toEqual([
    `--controllers=-gateway-dns-controller,${String(kept)}`,
    '--v=2',
  ]);
});

test("the docs' commands turn Raven's controller on and off, and keep the rest of the list", async ({ world }) => {
  const follow = (heading: string) =>
    world.paste(
      `set -e; export KUBECONFIG=${world.rig.kubeconfig}\n${readPage('docs/migration.md').blocks(heading)[0]}`,
    );
  await follow("Turn Raven's controller on");
  expect(await world.argsOf('yurt-manager')).toEqual(['--controllers=-nodelifecycle,*']);
  await expectFailure(world, 'controller built-in-controller');
  await follow("Turn Raven's controller off");
  expect(await world.argsOf('yurt-manager')).toEqual(['--controllers=-gateway-dns-controller,-nodelifecycle,*']);
  await expectHealthy(world);
});
