// Whenever the records are stale, a problem says so.
import { expect, onTestFinished } from 'vitest';
import { allow, refuse, startWebhook, undo } from '../support/admission.ts';
import { CONFIG } from '../support/cluster.ts';
import { silence, status } from '../support/faults.ts';
import { edgeHosts, edgeNode, tunnelConfig, tunnelService } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { isOutputWrite, isWrite } from '../support/proxy.ts';
import { test } from '../support/test.ts';

test('each input that is refused, or whose relist does not finish, is reported', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  proxy.inject({ name: 'yurt-tunnel-server-cfg' }, status(403));
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  const onHost = await start(['--hosts-file-only', `--hosts-file=${scratch()}/hosts`], proxy);
  await onHost.ready();
  await expect.poll(() => proxy.watching({ resource: 'nodes' }) && proxy.watching({ resource: 'services' })).toBe(true);
  proxy.inject({ resource: 'services' }, status(500));
  proxy.inject({ resource: 'nodes' }, silence);
  for (const resource of ['services', 'nodes']) proxy.disturb({ resource }, (response) => response.destroy());
  expect(await controller.metric('problems')).toBe(0);

  await expect.poll(() => controller.metric('problems', { reason: 'input_stale' }), { timeout: 60_000 }).toBe(3);
  expect(
    Object.fromEntries(controller.logged({ problem: 'input_stale' }).map(({ subject, msg }) => [subject, msg])),
  ).toEqual({
    'configmaps kube-system/yurt-tunnel-server-cfg': expect.stringMatching(/HTTP 403.*Grant the verb/),
    'services kube-system/x-tunnel-server-internal-svc': expect.stringContaining('HTTP 500'),
    nodes: expect.stringContaining('have not been seen for 30 s'),
  });
  await expect.poll(() => cluster.events('InputStale')).toHaveLength(3);
  await expect.poll(() => onHost.probe('/readyz')).toBe(503);
  expect(await controller.probe('/readyz')).toBe(200);

  proxy.clearFaults();
  proxy.disturb({ resource: 'nodes' }, (response) => response.destroy());
  await expect.poll(() => controller.metric('problems')).toBe(0);
  await onHost.ready();
});

test.for([
  ['refuses', refuse('the change freeze lasts until Monday'), /change freeze lasts until Monday/],
  ['refuses with a 409', refuse('try later', 409), /try later/],
  ['undoes', undo, /mutating admission webhook/],
])(
  'a webhook that %s our writes is reported, with no hot loop',
  async ([, answer, cause], { rig, cluster, proxy, start }) => {
    await cluster.create(tunnelService(), tunnelConfig({ 'http-proxy-ports': '9100' }), edgeNode('a'));
    const controller = await start([], proxy);
    await Promise.all([controller.waitForLog('records written'), controller.waitForLog('ports written')]);
    const webhook = await startWebhook(rig.api);
    onTestFinished(webhook.stop);
    webhook.answer = (request) => (request.name === 'yurt-tunnel-server-cfg' ? allow : answer)(request);
    proxy.forgetCalls();
    await cluster.create(edgeNode('b'));
    await cluster.put(CONFIG, tunnelConfig({}));

    await expect.poll(() => controller.metric('problems', { reason: 'write_failed' })).toBe(2);
    await expect.poll(() => cluster.events('WriteFailed')).toHaveLength(2);
    for (const { message } of await cluster.events('WriteFailed')) expect(message).toMatch(cause);
    expect(await controller.metric('problems')).toBe(2);
    expect(await controller.metric('writes_total')).toBe(2);
    for (const resource of ['configmaps', 'services']) {
      const times = proxy.calls((call) => isWrite(call) && call.resource === resource).map(({ at }) => at);
      expect(times.at(-1) - times.at(-2)).toBeGreaterThan(1_000);
    }

    webhook.answer = allow;
    await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
    await expect.poll(() => controller.metric('problems')).toBe(0);
  },
);

test('under churn that never lets the output match, last_sync moves on every replica', async ({
  cluster,
  proxy,
  start,
}) => {
  await cluster.create(tunnelService());
  const leader = await start([], proxy);
  await leader.waitForLog('records written');
  const replicas = [leader, await start()];
  const lastSyncs = () => Promise.all(replicas.map((replica) => replica.metric('last_sync_timestamp_seconds')));
  await expect.poll(async () => Math.min(...(await lastSyncs()))).toBeGreaterThan(0);

  // Each write is out of date before it lands.
  let joins = 0;
  const churn = proxy.inject(isOutputWrite, async ({ forward }) => {
    await cluster.create(edgeNode(`edge-${++joins}`));
    await expect.poll(() => replicas[1].metric('records')).toBe(joins + 1);
    await forward();
  });
  await cluster.create(edgeNode('first'));
  await expect.poll(() => churn.hits).toBeGreaterThan(1);
  const since = Date.now() / 1000;
  await expect.poll(async () => Math.min(...(await lastSyncs()))).toBeGreaterThan(since);
  churn.remove();
});
