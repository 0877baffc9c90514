import { expect, vi } from 'vitest';
import { during } from '../../src/controller/loop/leadership.ts';
import { connect } from '../../src/kube/client.ts';
import { Term } from '../../src/kube/election/term.ts';
import { CONFIG_MAPS } from '../../src/kube/resources.ts';
import { LEASE } from '../support/cluster.ts';
import { cloudNode, edgeHosts, edgeNode, recordsConfigMap, tunnelService } from '../support/objects.ts';
import { silence } from '../support/servers/faults.ts';
import { isOutputWrite } from '../support/servers/proxy.ts';
import { test } from '../support/test.ts';

/** So slow that whatever happens within a test cannot be the work of a timer. */
const SLOW_ELECTION = [
  '--leader-elect-lease-duration=1h',
  '--leader-elect-renew-deadline=30m',
  '--leader-elect-retry-period=10m',
];

test('of two replicas one writes and sends Events, and both are ready', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'), cloudNode('bare'));
  const replicas = await Promise.all([start(), start()]);
  await Promise.all(replicas.map((replica) => replica.ready()));
  await expect.poll(() => cluster.events('NoNodeAddress')).toHaveLength(1);
  await cluster.create(edgeNode('b'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
  const roles = await Promise.all(
    replicas.map(async (replica) => [await replica.metric('leader'), replica.logged('records written').length > 0]),
  );
  expect(roles).toEqual(
    expect.arrayContaining([
      [0, false],
      [1, true],
    ]),
  );
  expect(await cluster.events('NoNodeAddress')).toHaveLength(1);
});

test('on SIGTERM the leader stops writing, then releases, and the watch tells the standby', async ({
  cluster,
  proxy,
  start,
}) => {
  await cluster.create(tunnelService());
  const leader = await start(SLOW_ELECTION, proxy);
  await leader.waitForLog('records written');
  const standby = await start(SLOW_ELECTION, proxy);
  await standby.ready();
  await expect.poll(() => proxy.calls({ verb: 'get', resource: 'leases', status: 200 })).not.toEqual([]);

  const hanging = proxy.inject(isOutputWrite, silence, 1);
  await cluster.create(edgeNode('a'));
  await expect.poll(() => hanging.hits).toBe(1);
  let writeWasOver: boolean;
  proxy.inject(
    { verb: 'update', resource: 'leases' },
    ({ forward }) => {
      writeWasOver = proxy.calls(isOutputWrite).every((call) => call.closed);
      return forward();
    },
    1,
  );
  expect(await leader.stop('SIGTERM')).toBe(0);
  expect(writeWasOver).toBe(true);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  expect((await cluster.get(LEASE)).spec.leaseTransitions).toBe(1);
});

// The worst place for a pause of the process: after the decision to write.
test('a write does not leave once its term has run out, even before any timer has had its turn', async ({ proxy }) => {
  const term = new Term(0);
  term.extendTo(performance.now() - 1);
  const write = connect(proxy).create(CONFIG_MAPS, recordsConfigMap(''), during(term));
  const timer = vi.fn();
  setImmediate(timer);
  await expect(write).rejects.toThrow('the Lease was not renewed in time');
  expect(timer).not.toHaveBeenCalled();
  expect(proxy.calls()).toEqual([]);
});

test('a new leader whose cache lags brings no deleted node back', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('stays'), edgeNode('deleted'));
  const leader = await start();
  await leader.waitForLog('records written');
  await (await start([], proxy)).ready();
  await expect.poll(() => proxy.watching({ resource: 'nodes' })).toBe(true);
  proxy.silence({ resource: 'nodes' });
  await cluster.deleteNode('deleted');
  await cluster.create(edgeNode('unseen'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('stays', 'unseen'));

  const history = await cluster.recordHistory();
  await leader.stop('SIGTERM');
  await cluster.create(edgeNode('later'));
  await expect.poll(() => history.texts).toEqual([edgeHosts('stays', 'unseen', 'later')]);
  history.stop();
});

test('a new leader whose cache is right proves it from the metadata alone', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const leader = await start();
  await leader.waitForLog('records written');
  const standby = await start([], proxy);
  await standby.ready();
  await leader.stop('SIGTERM');
  await expect.poll(() => proxy.calls({ verb: 'watch', resource: 'nodes' })).toHaveLength(2);
  await cluster.create(edgeNode('b'));
  await standby.waitForLog('records written');
  const lists = proxy.calls({ verb: 'list', resource: 'nodes' });
  expect(lists.map((list) => list.headers.accept.includes('PartialObjectMetadata'))).toEqual([false, true]);
  // The config does not exist, so its list was empty.
  await expect.poll(() => proxy.calls({ verb: 'watch', name: 'yurt-tunnel-server-cfg' })).toHaveLength(2);
});

test('--leader-elect=false touches no Lease', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start(['--leader-elect=false'], proxy);
  await controller.waitForLog('records written');
  expect(await controller.leading()).toBe(true);
  expect(proxy.calls({ resource: 'leases' })).toEqual([]);
});
