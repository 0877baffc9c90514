// Whenever the records are stale, a problem says so.
import { expect, onTestFinished } from 'vitest';
import { CONFIG } from '../../support/cluster.ts';
import { edgeHosts, edgeNode, tunnelConfig, tunnelService } from '../../support/objects.ts';
import { allow, refuse, startWebhook, undo } from '../../support/servers/admission.ts';
import { status } from '../../support/servers/faults.ts';
import { isOutputWrite, isWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';

test.for([
  ['refuses', { configmaps: refuse('try later', 409), services: refuse('try later') }, /try later/],
  ['undoes', { configmaps: undo, services: undo }, /mutating admission webhook/],
])(
  'a webhook that %s our writes is reported, with no hot loop',
  async ([, answers, cause], { rig, cluster, proxy, start }) => {
    await cluster.create(tunnelService(), tunnelConfig({ 'http-proxy-ports': '9100' }), edgeNode('a'));
    const controller = await start([], proxy);
    await Promise.all([controller.waitForLog('records written'), controller.waitForLog('ports written')]);
    const webhook = await startWebhook(rig.api);
    onTestFinished(webhook.stop);
    webhook.answer = (request) =>
      (request.name === 'yurt-tunnel-server-cfg' ? allow : answers[request.resource.resource])(request);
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

test('a read that fails before a write is input_stale, and not write_failed', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const leader = await start();
  await leader.waitForLog('records written');
  const standby = await start([], proxy);
  await standby.ready();
  proxy.inject({ verb: 'list', resource: 'nodes' }, status(500));
  await leader.stop('SIGTERM');
  await standby.waitForLog({ problem: 'input_stale', subject: 'nodes' });
  expect(standby.logged({ problem: 'write_failed' })).toEqual([]);
});

test('a problem that comes twice is one Event with a count', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a', ['Hostname', 'not valid']));
  const controller = await start();
  const events = () => cluster.events('HostnameRefused');
  await expect.poll(events).toMatchObject([{ count: 1 }]);
  await cluster.setStatus('a', edgeNode('a').status);
  await controller.waitForLog({ resolved: 'hostname_refused' });
  await cluster.setStatus('a', edgeNode('a', ['Hostname', 'nor this']).status);
  await expect.poll(events).toMatchObject([{ count: 2, message: expect.stringContaining('nor this') }]);
});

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
