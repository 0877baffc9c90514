import { expect } from 'vitest';
import { NODES } from '../../support/cluster.ts';
import { cloudNode, edgeNode, hosts, TUNNEL_IP, tunnelService } from '../../support/objects.ts';
import { dropLine, gate } from '../../support/servers/faults.ts';
import { isOutputWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';

test('the resync repairs what a watch lost, and counts it', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('leaving'));
  const controller = await start(['--dns-sync-period=1'], proxy);
  await controller.waitForLog('records written');
  const resync = gate();
  const held = proxy.inject({ verb: 'list', resource: 'nodes' }, resync.fault);
  await expect.poll(() => held.hits).toBe(1);
  await expect.poll(() => proxy.watching({ resource: 'nodes' })).toBe(true);

  const withheld = proxy.injectLines({ resource: 'nodes' }, dropLine, 2);
  await cluster.create(edgeNode('unseen'));
  await cluster.deleteNode('leaving');
  await expect.poll(() => withheld.hits).toBe(2);
  await cluster.create(edgeNode('seen'));
  await expect.poll(() => cluster.records()).toBe(hosts({ leaving: TUNNEL_IP, seen: TUNNEL_IP }));

  resync.open();
  await expect.poll(() => cluster.records()).toBe(hosts({ unseen: TUNNEL_IP, seen: TUNNEL_IP }));
  expect(await controller.metric('resync_corrections_total')).toBe(2);
  for (const list of proxy.calls({ verb: 'list' })) expect(list.query.has('resourceVersion')).toBe(false);
});

test('a slow resync neither stops the watch nor undoes what it brought', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('leaving'));
  const controller = await start(['--dns-sync-period=1'], proxy);
  await controller.waitForLog('records written');
  const slow = gate();
  let taken = false;
  const takeNowAnswerLater = async ({ upstream, response, call }) => {
    const list = Buffer.concat(await (await upstream()).toArray());
    taken = true;
    await slow.fault({ call, response, upstream, forward: async () => void response.end(list) });
  };
  proxy.inject({ verb: 'list', resource: 'nodes' }, takeNowAnswerLater, 1);
  await expect.poll(() => taken).toBe(true);

  await cluster.deleteNode('leaving');
  await cluster.create(edgeNode('joining'));
  await expect.poll(() => cluster.records()).toBe(hosts({ joining: TUNNEL_IP }));
  const history = await cluster.recordHistory();
  const lists = proxy.calls({ verb: 'list', resource: 'nodes' }).length;
  slow.open();
  await expect.poll(() => proxy.calls({ verb: 'list', resource: 'nodes' }).length).toBeGreaterThan(lists);
  history.stop();
  expect(history.texts).toEqual([]);
  expect(await controller.metric('resync_corrections_total')).toBe(0);
});

test('heartbeats and unrelated edits cause no write and no reconcile', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('edge'), cloudNode('cloud', '127.1.0.1'));
  const controller = await start([], proxy);
  await expect.poll(() => controller.metric('reconcile_total', { controller: 'records', result: 'unchanged' })).toBe(1);
  const reconciles = await controller.metric('reconcile_total', { controller: 'records' });
  const relayed = proxy.injectLines({ resource: 'nodes' }, (line, response) => response.write(`${line}\n`));

  for (let beat = 0; beat < 50; beat++) {
    const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date(beat * 1000) }];
    await cluster.setStatus(beat % 2 ? 'edge' : 'cloud', { conditions });
  }
  await cluster.patch(`${NODES}/edge`, { metadata: { labels: { zone: 'a' }, annotations: { note: 'b' } } });
  await expect.poll(() => relayed.hits).toBeGreaterThanOrEqual(51);
  // The watch keeps order, so once this is written every heartbeat has been seen.
  await cluster.create(edgeNode('marker'));
  await expect.poll(() => cluster.records()).toContain('marker');

  expect(proxy.calls(isOutputWrite)).toHaveLength(2);
  // One for the marker, and one to confirm its write.
  expect(await controller.metric('reconcile_total', { controller: 'records' })).toBeLessThanOrEqual(reconciles + 2);
});

test('a burst is written at most four times a second, and logged with a cap', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  const names = Array.from({ length: 250 }, (_, index) => `edge-${index}`);
  await Promise.all(
    [0, 1, 2, 3, 4].map((part) =>
      cluster.create(...names.slice(part * 50, part * 50 + 50).map((name) => edgeNode(name))),
    ),
  );
  await expect.poll(() => cluster.records()).toBe(hosts(Object.fromEntries(names.map((name) => [name, TUNNEL_IP]))));

  const times = proxy.calls(isOutputWrite).map((call) => call.at);
  expect(Math.min(...times.slice(1).map((time, index) => time - times[index]))).toBeGreaterThanOrEqual(249);

  await controller.stop('SIGTERM');
  await cluster.reset();
  await cluster.create(tunnelService(), ...names.slice(0, 30).map((name) => edgeNode(name)));
  const next = await start();
  const { added } = await next.waitForLog('records written');
  expect(next.logged('record changed')).toHaveLength(20);
  expect(added).toHaveLength(21);
  expect(added.at(-1)).toBe('and 10 more');
});

test('requests name us, share connections, and do not list twice at the start', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  for (const name of ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h']) {
    await cluster.create(edgeNode(name));
    await expect.poll(() => cluster.records()).toContain(`\t${name}`);
  }
  for (const { headers } of proxy.calls()) expect(headers['user-agent']).toMatch(/^tunnel-dns-controller\/\d/);
  expect(new Set(proxy.calls(isOutputWrite).map((call) => call.clientPort)).size).toBeLessThan(5);
  const fullLists = proxy
    .calls({ verb: 'list', resource: 'nodes' })
    .filter(({ headers }) => !headers.accept.includes('Metadata'));
  expect(fullLists).toHaveLength(1);
  // Not even the metadata is listed again, unless a busy machine made the first look at the Lease miss its deadline.
  const missedLooks = await controller.metric('api_requests_total', { method: 'GET', code: 'error' });
  expect(proxy.calls({ verb: 'list', resource: 'nodes' }).length).toBeLessThanOrEqual(1 + missedLooks);
});
