import { expect, vi } from 'vitest';
import { during } from '../../src/controller/loop/leadership.ts';
import { connect } from '../../src/kube/client.ts';
import { Term } from '../../src/kube/election/term.ts';
import { CONFIG_MAPS } from '../../src/kube/resources.ts';
import { LEASE } from '../support/cluster.ts';
import { QUICK_ELECTION } from '../support/controller.ts';
import { dropLine, lostReply, silence, status } from '../support/faults.ts';
import { cloudNode, edgeHosts, edgeNode, recordsConfigMap, tunnelService } from '../support/objects.ts';
import { startProcess } from '../support/process.ts';
import { isOutputWrite, isWrite } from '../support/proxy.ts';
import { test } from '../support/test.ts';
import { toolPath } from '../support/tools.ts';

/** So slow that whatever happens within a test cannot be the work of a timer. */
const SLOW_ELECTION = [
  '--leader-elect-lease-duration=1h',
  '--leader-elect-renew-deadline=30m',
  '--leader-elect-retry-period=10m',
];

function foreignLease(seconds, time) {
  const spec = { holderIdentity: 'someone', leaseDurationSeconds: seconds, renewTime: `${time}T00:00:00.000000Z` };
  const metadata = { name: 'tunnel-dns-controller', namespace: 'kube-system', labels: { kept: 'yes' } };
  return { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec: { ...spec, leaseTransitions: 7 } };
}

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
  const standby = await start(SLOW_ELECTION);
  await standby.ready();
  await expect.poll(() => standby.metric('api_requests_total', { method: 'GET', code: '200' })).toBeGreaterThan(11);

  const hanging = proxy.inject(isOutputWrite, silence);
  await cluster.create(edgeNode('a'));
  await expect.poll(() => hanging.hits).toBe(1);
  let writeWasOver: boolean;
  proxy.inject({ verb: 'update', resource: 'leases' }, ({ forward }) => {
    writeWasOver = proxy.calls(isOutputWrite).every((call) => call.closed);
    return forward();
  });
  expect(await leader.stop('SIGTERM')).toBe(0);
  expect(writeWasOver).toBe(true);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  expect((await cluster.get(LEASE)).spec.leaseTransitions).toBe(1);
});

test('after a crash the standby waits out the Lease, and no longer', async ({ cluster, start }) => {
  await cluster.create(tunnelService());
  const leader = await start(QUICK_ELECTION);
  await leader.waitForLog('records written');
  // Its own retry period is of no use to it here: it must wake for the expiry itself.
  const standby = await start(SLOW_ELECTION);
  await standby.ready();
  await leader.stop('SIGKILL');
  const last = (await cluster.get(LEASE)).spec;
  await cluster.create(edgeNode('a'));
  const { time } = await standby.waitForLog('records written');
  const waitedMs = Date.parse(time) - Date.parse(last.renewTime);
  expect(waitedMs).toBeGreaterThanOrEqual(last.leaseDurationSeconds * 1000);
  expect(waitedMs).toBeLessThan(last.leaseDurationSeconds * 1000 + 2_000);
});

test.for(['1999-01-01', '2999-01-01'])(
  "a holder's timestamp of %s counts for nothing",
  async (time, { cluster, start }) => {
    await cluster.create(tunnelService(), foreignLease(3, time));
    const controller = await start(SLOW_ELECTION);
    const { time: leadingAt } = await controller.waitForLog('became leader');
    expect(Date.parse(leadingAt) - Date.parse(controller.logged({ msg: 'started' })[0].time)).toBeGreaterThanOrEqual(
      2_990,
    );
    expect(await cluster.get(LEASE)).toMatchObject({
      metadata: { labels: { kept: 'yes' } },
      spec: { leaseDurationSeconds: 3600, leaseTransitions: 8 },
    });
  },
);

test("the record's duration counts, not ours", async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), foreignLease(3600, '1999-01-01'));
  const args = [
    '--leader-elect-lease-duration=1s',
    '--leader-elect-renew-deadline=900ms',
    '--leader-elect-retry-period=200ms',
  ];
  await start(args, proxy);
  await expect.poll(() => proxy.calls({ verb: 'get', resource: 'leases' }).length).toBeGreaterThan(12);
  expect(proxy.calls(isWrite)).toEqual([]);
});

test('a leader that cannot renew aborts its write, stands by and comes back', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start(QUICK_ELECTION, proxy);
  await controller.waitForLog('records written');
  proxy.inject(isOutputWrite, silence);
  proxy.inject({ resource: 'leases' }, status(500));
  await cluster.create(edgeNode('a'));
  await controller.waitForLog({ msg: 'stopped leading', cause: 'the Lease was not renewed in time' });
  await expect.poll(() => proxy.calls(isOutputWrite).map((call) => call.closed)).toEqual([true, true]);
  expect((await controller.waitForLog({ controller: 'records' })).msg).toBe('the Lease was not renewed in time');
  expect(await controller.probe('/readyz')).toBe(200);

  proxy.clearFaults();
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
});

test('a leader that wakes from a pause writes nothing', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const sleeper = await start(QUICK_ELECTION, proxy);
  await sleeper.waitForLog('records written');
  const successor = await start(QUICK_ELECTION);
  await successor.ready();
  // It wakes to news of a node, and to none of the Lease or the output.
  proxy.inject({ resource: 'leases' }, silence);
  proxy.injectLines((call) => call.resource !== 'nodes', dropLine);
  sleeper.signal('SIGSTOP');
  await cluster.create(edgeNode('a'));
  await successor.waitForLog('records written');

  sleeper.signal('SIGCONT');
  await expect.poll(() => sleeper.metric('records')).toBe(1);
  await sleeper.waitForLog('stopped leading');
  expect(proxy.calls(isOutputWrite)).toHaveLength(1);
});

// The test above cannot choose where the pause falls. This is the worst place: after the decision to write.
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

test('a leader steps down at its next renewal when another has the Lease', async ({ cluster, start }) => {
  await cluster.create(tunnelService());
  const controller = await start([...SLOW_ELECTION, '--leader-elect-retry-period=200ms']);
  await controller.waitForLog('became leader');
  await cluster.patch(LEASE, { spec: { holderIdentity: 'usurper' } });
  await controller.waitForLog({ msg: 'stopped leading', cause: 'another replica holds the Lease' });
  await controller.stop('SIGTERM');
  expect(await cluster.leaseHolder()).toBe('usurper');
});

test('a deleted Lease goes back to its holder, not to a standby', async ({ cluster, start }) => {
  await cluster.create(tunnelService());
  await (await start()).waitForLog('became leader');
  const holder = await cluster.leaseHolder();
  await (await start()).ready();
  await cluster.delete(LEASE);
  await expect.poll(() => cluster.leaseHolder()).toBe(holder);
});

test('a Lease with no room for another annotation is released all the same', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), foreignLease(1, '1999-01-01'));
  await cluster.patch(LEASE, { metadata: { annotations: { a: 'x'.repeat(256 * 1024 - 1) } } });
  const controller = await start();
  await controller.waitForLog('records written');
  await controller.stop('SIGTERM');
  expect(await cluster.leaseHolder()).toBe('');
});

test('a deleted Lease is waited out for our duration, not that of its dead holder', async ({
  cluster,
  proxy,
  start,
}) => {
  await cluster.create(tunnelService(), foreignLease(3600, '1999-01-01'));
  const controller = await start(QUICK_ELECTION, proxy);
  await expect.poll(() => proxy.watching({ resource: 'leases' })).toBe(true);
  const deletedAt = Date.now();
  await cluster.delete(LEASE);
  const { time } = await controller.waitForLog('became leader', 20_000);
  expect(Date.parse(time) - deletedAt).toBeGreaterThanOrEqual(4_000);
  expect(Date.parse(time) - deletedAt).toBeLessThan(6_000);
});

test('a Lease whose acquisition lost its reply is ours all the same', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const lost = proxy.inject({ verb: 'create', resource: 'leases' }, lostReply, 1);
  await (await start([...SLOW_ELECTION, '--leader-elect-retry-period=200ms'], proxy)).waitForLog('records written');
  expect(lost.hits).toBe(1);
});

test('--leader-elect=false touches no Lease', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start(['--leader-elect=false'], proxy);
  await controller.waitForLog('records written');
  expect(await controller.leading()).toBe(true);
  expect(proxy.calls({ resource: 'leases' })).toEqual([]);
});

test('the Lease passes to client-go and back', async ({ cluster, proxy, start, onTestFinished }) => {
  await cluster.create(tunnelService());
  const first = await start(QUICK_ELECTION);
  await first.waitForLog('became leader');
  const ours = await cluster.leaseHolder();
  // kube-controller-manager stands in for the built-in controller: both elect with client-go, and take the same flags.
  const clientGo = startProcess(toolPath('kube-controller-manager'), [
    `--kubeconfig=${proxy.kubeconfig}`,
    '--leader-elect-resource-name=tunnel-dns-controller',
    '--controllers=ttl',
    '--secure-port=0',
    ...QUICK_ELECTION,
  ]);
  onTestFinished(() => clientGo.stop());
  const looks = () => proxy.calls({ verb: 'get', resource: 'leases' });
  await expect.poll(() => looks().at(-1)?.at - looks()[0]?.at, { timeout: 60_000 }).toBeGreaterThan(6_000);
  expect(await cluster.leaseHolder()).toBe(ours);

  await first.stop('SIGTERM');
  await expect.poll(() => clientGo.output()).toMatch(/successfully acquired lease/i);
  const theirs = await cluster.leaseHolder();
  const second = await start(QUICK_ELECTION);
  const renewals = () => proxy.calls({ verb: 'update', resource: 'leases' }).length;
  const enoughToOutlastTheLease = renewals() + 12;
  await expect.poll(renewals).toBeGreaterThan(enoughToOutlastTheLease);
  expect(await cluster.leaseHolder()).toBe(theirs);

  await clientGo.stop();
  await second.waitForLog('became leader');
});
