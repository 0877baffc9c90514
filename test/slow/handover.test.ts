// What a new leader does before its first write, so that it never takes the records a step back.
import { expect } from 'vitest';
import { LEASE } from '../support/cluster.ts';
import { QUICK_ELECTION } from '../support/controller.ts';
import { dropLine, gate, silence, status } from '../support/faults.ts';
import { edgeHosts, edgeNode, tunnelService } from '../support/objects.ts';
import { isOutputWrite } from '../support/proxy.ts';
import { test } from '../support/test.ts';

const NODE_WATCH = { verb: 'watch', resource: 'nodes' };
const NODE_LIST = { verb: 'list', resource: 'nodes' };

/** The standby is behind the proxy. */
async function startPair({ cluster, proxy, start }, ...names) {
  await cluster.create(tunnelService(), ...names.map((name) => edgeNode(name)));
  const leader = await start();
  await leader.waitForLog('records written');
  const standby = await start([], proxy);
  await expect.poll(() => proxy.watching(NODE_WATCH) && proxy.watching({ resource: 'leases' })).toBe(true);
  return { leader, standby };
}

test('a standby that has seen all that the leader saw waits for no list of Nodes', async ({
  cluster,
  proxy,
  start,
}) => {
  const { leader, standby } = await startPair({ cluster, proxy, start }, 'a', 'b', 'c');
  await cluster.deleteNode('b');
  await expect.poll(() => standby.metric('records')).toBe(2);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'c'));
  proxy.inject(NODE_LIST, silence);
  // The standby is ahead of the checkpoint by the time it has the Lease.
  const acquisition = gate();
  proxy.inject({ verb: 'update', resource: 'leases' }, acquisition.fault, 1);
  await leader.stop('SIGTERM');
  await cluster.deleteNode('c');
  await cluster.create(edgeNode('d'), edgeNode('e'));
  await expect.poll(() => standby.metric('records')).toBe(3);
  acquisition.open();
  await expect.poll(() => cluster.records(), { timeout: 20_000 }).toBe(edgeHosts('a', 'd', 'e'));
  expect((await cluster.get(LEASE)).metadata.annotations).toBeUndefined();
});

test('a standby whose watch lost one deletion, and went on, waits for the list', async ({ cluster, proxy, start }) => {
  const { leader, standby } = await startPair({ cluster, proxy, start }, 'stays', 'deleted');
  proxy.injectLines(NODE_WATCH, dropLine, 1);
  await cluster.deleteNode('deleted');
  await cluster.create(edgeNode('seen'));
  await expect.poll(() => standby.metric('records')).toBe(3);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('stays', 'seen'));

  const refused = proxy.inject(NODE_LIST, status(500), 3);
  await leader.stop('SIGTERM');
  await expect.poll(() => standby.metric('records')).toBe(2);
  expect(refused.hits).toBe(3);
  expect(proxy.calls(isOutputWrite)).toEqual([]);
});

test('a leader that never caught up leaves no checkpoint', async ({ cluster, proxy, start }) => {
  const { leader, standby } = await startPair({ cluster, proxy, start }, 'a');
  proxy.silence(NODE_WATCH);
  proxy.inject(NODE_LIST, silence);
  await cluster.deleteNode('a');
  await expect.poll(() => cluster.records()).toBe('');
  await leader.stop('SIGTERM');
  await standby.waitForLog('became leader');
  await standby.stop('SIGTERM');
  const { metadata, spec } = await cluster.get(LEASE);
  expect([spec.holderIdentity, metadata.annotations]).toEqual(['', undefined]);
});

test('a new term needs no list if the Lease never changed hands', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start(QUICK_ELECTION, proxy);
  await controller.waitForLog('records written');
  const outage = proxy.inject({ resource: 'leases' }, status(500));
  await controller.waitForLog('stopped leading');
  proxy.forgetCalls();
  await cluster.create(edgeNode('a'));
  outage.remove();
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  expect(proxy.calls(NODE_LIST)).toEqual([]);
  expect(proxy.calls({ verb: 'get', resource: 'leases' })).toEqual([]);
});

test('a new term needs a list if another held the Lease in between', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('deleted'));
  const controller = await start(QUICK_ELECTION, proxy);
  await controller.waitForLog('records written');
  const other = await start();
  await expect.poll(() => proxy.watching(NODE_WATCH)).toBe(true);
  proxy.silence(NODE_WATCH);
  const outage = proxy.inject({ resource: 'leases' }, status(500));
  await cluster.deleteNode('deleted');
  await other.waitForLog('records written');
  await other.stop('SIGTERM');

  const history = await cluster.recordHistory();
  outage.remove();
  await cluster.create(edgeNode('later'));
  await expect.poll(() => history.texts).toEqual([edgeHosts('later')]);
  history.stop();
});
