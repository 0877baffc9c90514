// An API server that answers everything, but late, or that fails now and then.
import { describe, expect } from 'vitest';
import { LEASE } from '../support/cluster.ts';
import { QUICK_ELECTION, runProgram } from '../support/controller.ts';
import * as faults from '../support/faults.ts';
import { edgeHosts, edgeNode, tunnelService } from '../support/objects.ts';
import { test } from '../support/test.ts';

const NODE_WATCH = { verb: 'watch', resource: 'nodes' };
const NODE_LIST = { verb: 'list', resource: 'nodes' };
const laterPage = (call) => call.resource === 'nodes' && call.query.has('continue');
const namesOf = (count) => Array.from({ length: count }, (_, index) => `edge-${index}`);

async function createNodes(cluster, count) {
  await cluster.create(tunnelService());
  await Promise.all(namesOf(count).map((name) => cluster.create(edgeNode(name))));
  return namesOf(count);
}

test('when every request takes 3.5 s, one term lasts and a join is written', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  proxy.inject({}, faults.latency(3_500));
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  await cluster.create(edgeNode('a'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  await expect.poll(() => proxy.calls({ verb: 'update', resource: 'leases' }).length).toBeGreaterThan(4);
  expect(controller.logged('stopped leading')).toEqual([]);

  expect(await controller.stop('SIGTERM')).toBe(0);
  expect(await cluster.leaseHolder()).toBe('');
});

test('a server too slow for the renew deadline gets a longer Lease, for a while', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const slow = proxy.inject({}, faults.slowReply(2_000));
  const controller = await start(QUICK_ELECTION, proxy);
  await controller.waitForLog('records written');
  const duration = async () => (await cluster.get(LEASE)).spec.leaseDurationSeconds;
  expect(await duration()).toBeGreaterThanOrEqual(6);
  slow.remove();
  await expect.poll(duration).toBe(4);
  expect(controller.logged('stopped leading')).toEqual([]);
});

test('a slow server is asked for fewer, larger pages', async ({ cluster, proxy, start }) => {
  const names = await createNodes(cluster, 560);
  proxy.inject(NODE_LIST, faults.latency(600));
  await start(['--leader-elect=false'], proxy);
  await expect.poll(() => cluster.records()).toBe(edgeHosts(...names));
  expect(proxy.calls(NODE_LIST)).toHaveLength(2);
});

describe('a join does not wait for a relist', () => {
  test.for([
    ['a reset', (response) => response.destroy(), NODE_LIST],
    ['an error', (response) => response.end(faults.errorLine(500)), NODE_LIST],
    // Only the first page can tell a version to watch from.
    ['an expired version', (response) => response.end(faults.errorLine(410)), laterPage],
  ])('after %s', async ([, breakWatch, held], { cluster, proxy, start }) => {
    const names = await createNodes(cluster, 300);
    await (await start([], proxy)).waitForLog('records written');
    await expect.poll(() => proxy.watching(NODE_WATCH)).toBe(true);
    const lost = proxy.injectLines(NODE_WATCH, (line, response) => response.write(`${bookmarkFor(line)}\n`), 1);
    await cluster.deleteNode(names.pop());
    await expect.poll(() => lost.hits).toBe(1);

    const relist = faults.gate();
    const waiting = proxy.inject(held, relist.fault);
    proxy.disturb(NODE_WATCH, breakWatch);
    await expect.poll(() => waiting.hits).toBe(1);
    await cluster.create(edgeNode('joined'));
    await expect.poll(() => cluster.records(), { timeout: 20_000 }).toContain('joined');
    relist.open();
    await expect.poll(() => cluster.records()).toBe(edgeHosts(...names, 'joined'));
  });

  test('even if the watch has expired and missed it', async ({ cluster, proxy, start }) => {
    const names = await createNodes(cluster, 3);
    await (await start([], proxy)).waitForLog('records written');
    await expect.poll(() => proxy.watching(NODE_WATCH)).toBe(true);
    const relist = faults.gate();
    proxy.inject(NODE_LIST, relist.fault);
    proxy.inject((call) => call.resource === 'nodes' && call.query.has('resourceVersion'), faults.status(410), 1);
    proxy.disturb(NODE_WATCH, (response) => response.end());
    await cluster.deleteNode(names[0]);
    await cluster.create(edgeNode('joined'));
    await expect.poll(() => cluster.records()).toBe(edgeHosts(...names, 'joined'));
    relist.open();
    await expect.poll(() => cluster.records()).toBe(edgeHosts(...names.slice(1), 'joined'));
    await expect.poll(() => proxy.calls(NODE_WATCH).filter((call) => !call.closed)).toHaveLength(1);
  });

  const bookmarkFor = (line) => JSON.stringify({ ...JSON.parse(line), type: 'BOOKMARK' });
});

describe('a failure that comes back before a list is through', () => {
  const cases = [
    ['503', faults.status(503)],
    ['a reset', faults.reset],
    ['half a reply', faults.halfReply],
  ];

  test.for(cases)('%s costs the controller one page', async ([, fault], { cluster, proxy, start }) => {
    const names = await createNodes(cluster, 300);
    proxy.limitPages(50);
    proxy.inject(NODE_LIST, faults.oneIn(3, fault));
    await start(['--leader-elect=false'], proxy);
    await expect.poll(() => cluster.records()).toBe(edgeHosts(...names));
    expect(proxy.calls(NODE_LIST).map(laterPage)).toEqual([false, ...Array(7).fill(true)]);
  });

  test.for(cases)('%s on the first try of each request does not stop plan', async ([, fault], { cluster, proxy }) => {
    const names = await createNodes(cluster, 120);
    const seen = new Set();
    proxy.inject(({ resource, name, query }) => {
      const request = `${resource} ${name} ${query.get('labelSelector')} ${query.get('continue')}`;
      return !seen.has(request) && seen.add(request) !== undefined;
    }, fault);
    const { stdout } = await runProgram(['plan', `--kubeconfig=${proxy.kubeconfig}`, '--output=hosts']);
    expect(stdout).toBe(edgeHosts(...names));
  });
});

test('a new leader whose pages are throttled waits as told, and stays alive', async ({ cluster, proxy, start }) => {
  const names = await createNodes(cluster, 300);
  const leader = await start(QUICK_ELECTION);
  await leader.waitForLog('records written');
  const standby = await start(QUICK_ELECTION, proxy);
  await standby.ready();
  proxy.forgetCalls();
  const throttled = proxy.inject(laterPage, faults.status(429, { 'Retry-After': '1' }), 4);
  await leader.stop('SIGKILL');
  await cluster.create(edgeNode('joined'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts(...names, 'joined'));
  const [, first, ...retries] = proxy.calls(NODE_LIST);
  expect(retries.map(laterPage)).toEqual(Array(throttled.hits).fill(true));
  expect(retries.at(-1).at - first.at).toBeGreaterThan(3_990);
  expect(await standby.probe('/healthz')).toBe(200);
});
