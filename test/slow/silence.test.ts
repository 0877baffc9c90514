// These wait for real deadlines, so they have a file of their own and run beside the others.
import { expect } from 'vitest';
import { QUICK_ELECTION } from '../support/controller.ts';
import { latency, silence } from '../support/faults.ts';
import { edgeNode, recordsConfigMap, tunnelService } from '../support/objects.ts';
import { test } from '../support/test.ts';

test('a silent watch is noticed within 70 s', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  await expect.poll(() => proxy.watching({ resource: 'nodes' })).toBe(true);
  proxy.silence({ resource: 'nodes' });
  await cluster.create(edgeNode('edge'));
  await expect.poll(() => cluster.records(), { timeout: 70_000, interval: 200 }).toContain('edge');
  expect(await controller.metric('watch_restarts_total', { resource: 'nodes', reason: 'silent' })).toBe(1);
});

test('a watch that was slow to open is not taken for silent', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  proxy.inject({ verb: 'watch' }, latency(3_500));
  const controller = await start([], proxy);
  const restarts = (reason) => controller.metric('watch_restarts_total', { reason });
  const ended = async () => (await restarts('closed')) + (await restarts('silent'));
  await expect.poll(ended, { timeout: 80_000, interval: 200 }).toBeGreaterThan(0);
  expect(await restarts('silent')).toBe(0);
});

test('a silent write is given up and made again', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('edge'), recordsConfigMap(''));
  proxy.inject({ verb: 'patch' }, silence, 1);
  const controller = await start([], proxy);
  await expect.poll(() => cluster.records()).toContain('edge');
  expect(controller.logged(/^cannot patch configmaps .*no answer within 10 s/)).toHaveLength(1);
});

test('a silent renewal is made again before the term ends', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start([], proxy);
  await controller.waitForLog('became leader');
  proxy.inject({ verb: 'update', resource: 'leases' }, silence, 1);
  await controller.waitForLog(/cannot update leases .*no answer within 5 s/);
  await controller.waitForLog('the Lease can be reached again');
  expect(controller.logged('stopped leading')).toEqual([]);
});

test('a standby whose Lease watch is silent still takes over', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const leader = await start(['--leader-elect-lease-duration=5m']);
  await leader.waitForLog('became leader');
  const standby = await start(QUICK_ELECTION, proxy);
  await expect.poll(() => proxy.watching({ resource: 'leases' })).toBe(true);
  proxy.silence({ verb: 'watch', resource: 'leases' });
  await leader.stop('SIGTERM');
  await standby.waitForLog('became leader', 20_000);
});
