import { expect } from 'vitest';
import { EVENTS } from '../support/cluster.ts';
import { status } from '../support/faults.ts';
import { edgeNode, tunnelService } from '../support/objects.ts';
import { test } from '../support/test.ts';

/** Gives the node another refused Hostname, and then a good one, each time. */
async function flip(cluster, controller, times) {
  for (let round = 0; round < times; round++) {
    const resolved = controller.logged({ resolved: 'hostname_refused' }).length;
    await cluster.setStatus('a', edgeNode('a', ['Hostname', `not valid ${resolved}`]).status);
    await controller.waitForLog(`not valid ${resolved}`);
    await cluster.setStatus('a', edgeNode('a').status);
    await expect.poll(() => controller.logged({ resolved: 'hostname_refused' })).toHaveLength(resolved + 1);
  }
}

test('a problem that comes and goes is one Event with a count, until that expires', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const controller = await start();
  await controller.waitForLog('records written');
  await flip(cluster, controller, 5);
  const events = () => cluster.events('HostnameRefused');
  await expect.poll(events).toMatchObject([{ count: 5, message: expect.stringContaining('not valid 4') }]);

  await cluster.delete(EVENTS);
  await flip(cluster, controller, 1);
  await expect.poll(events).toMatchObject([{ count: 6 }]);
});

test('without the right to patch Events it is still one, and others are sent', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const forbidden = proxy.inject({ verb: 'patch', resource: 'events' }, status(403));
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  await flip(cluster, controller, 3);
  await expect.poll(() => forbidden.hits).toBe(1);
  await flip(cluster, controller, 2);
  await cluster.create(edgeNode('b', ['Hostname', 'nor this']));
  await expect.poll(() => cluster.events('HostnameRefused')).toHaveLength(2);
  expect(forbidden.hits).toBe(1);
  expect(controller.logged(/^cannot /)).toEqual([]);
});
