// How the Lease changes hands after a fault. The elector's timing is in test/unit/kube, on a fake clock.
import { expect } from 'vitest';
import { LEASE } from '../../support/cluster.ts';
import { QUICK_ELECTION } from '../../support/controller.ts';
import { edgeHosts, edgeNode, tunnelService } from '../../support/objects.ts';
import { startProcess } from '../../support/process.ts';
import { dropLine, silence, status } from '../../support/servers/faults.ts';
import { isOutputWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';
import { toolPath } from '../../support/tools/tools.ts';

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

test('after a crash the standby waits out the Lease, and no longer', async ({ cluster, start }) => {
  await cluster.create(tunnelService());
  const leader = await start(QUICK_ELECTION);
  await leader.waitForLog('records written');
  const standby = await start(QUICK_ELECTION);
  await standby.ready();
  await leader.stop('SIGKILL');
  const last = (await cluster.get(LEASE)).spec;
  await cluster.create(edgeNode('a'));
  const { time } = await standby.waitForLog('records written');
  const waitedMs = Date.parse(time) - Date.parse(last.renewTime);
  expect(waitedMs).toBeGreaterThanOrEqual(last.leaseDurationSeconds * 1000);
  expect(waitedMs).toBeLessThan(last.leaseDurationSeconds * 1000 + 2_000);
});

test('a standby whose watch lost one deletion, and went on, waits for the list', async ({ cluster, proxy, start }) => {
  const { leader, standby } = await startPair({ cluster, proxy, start }, 'stays', 'deleted');
  proxy.injectLines(NODE_WATCH, dropLine, 1);
  await cluster.deleteNode('deleted');
  await cluster.create(edgeNode('seen'));
  await expect.poll(() => standby.metric('records')).toBe(3);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('stays', 'seen'));

  const refused = proxy.inject(NODE_LIST, status(500), 2);
  await leader.stop('SIGTERM');
  await expect.poll(() => standby.metric('records')).toBe(2);
  expect(refused.hits).toBe(2);
  expect(proxy.calls(isOutputWrite)).toEqual([]);
});

test('a leader that cannot renew aborts its write, reports it and comes back', async ({ cluster, proxy, start }) => {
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
  expect((await controller.waitForLog({ problem: 'write_failed', subject: 'lease' }, 20_000)).msg).toContain(
    'HTTP 500',
  );

  proxy.forgetCalls();
  proxy.clearFaults();
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  await expect.poll(() => controller.metric('problems')).toBe(0);
  // The Lease never changed hands.
  expect(proxy.calls(NODE_LIST)).toEqual([]);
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
