import { describe, expect } from 'vitest';
import * as faults from '../support/faults.ts';
import { edgeHosts, edgeNode, recordsConfigMap, tunnelService } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { isOutputWrite } from '../support/proxy.ts';
import { test } from '../support/test.ts';

const NODE_WATCH = { verb: 'watch', resource: 'nodes' };
const NODE_LIST = { verb: 'list', resource: 'nodes' };
const secondPage = (call) => call.resource === 'nodes' && call.query.has('continue');

async function startWatching({ cluster, proxy, start }, ...names) {
  await cluster.create(tunnelService(), ...names.map((name) => edgeNode(name)));
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  await expect.poll(() => proxy.watching(NODE_WATCH)).toBe(true);
  return controller;
}

describe('a watch that cannot go on is followed by a list, which sees deletions in the gap', () => {
  test.for([
    ['410 as a status', faults.status(410)],
    ['410 in the stream', faults.errorInStream(410)],
    ['too large a resource version', faults.errorInStream(504)],
  ])('%s', async ([, fault], { cluster, proxy, start }) => {
    await startWatching({ cluster, proxy, start }, 'stays', 'leaves');
    const [{ query }] = proxy.calls(NODE_WATCH);
    const gap = proxy.injectLines(NODE_WATCH, faults.dropLine, 1);
    await cluster.deleteNode('leaves');
    await expect.poll(() => gap.hits).toBe(1);
    // That version is gone for good, so only a list can help.
    const since = query.get('resourceVersion');
    proxy.inject((call) => call.resource === 'nodes' && call.query.get('resourceVersion') === since, fault);
    proxy.disturb(NODE_WATCH, (response) => response.end());
    await expect.poll(() => cluster.records()).toBe(edgeHosts('stays'));
  });
});

describe('nothing is written from a partial view', () => {
  const names = Array.from({ length: 120 }, (_, index) => `edge-${index}`);

  test.for([
    ['410 on the continue token', faults.status(410)],
    ['500', faults.status(500)],
    ['a timeout', faults.status(504)],
    ['half a reply', faults.halfReply],
    ['JSON that is no list', faults.reply(200, '{"kind":"NodeList","metadata":{}}')],
  ])('page 2 fails with %s', async ([, fault], { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), recordsConfigMap(edgeHosts('stale')), ...names.map((name) => edgeNode(name)));
    const history = await cluster.recordHistory();
    const failing = proxy.inject(secondPage, fault, 4);
    await start([], proxy);
    await expect.poll(() => history.texts).toEqual([edgeHosts(...names)]);
    history.stop();
    expect(failing.hits).toBe(4);
  });

  test('page 2 of a later list fails', async ({ cluster, proxy, start }) => {
    await startWatching({ cluster, proxy, start }, ...names);
    const failing = proxy.inject(secondPage, faults.status(500), 3);
    proxy.disturb(NODE_WATCH, (response) => response.destroy());
    await expect.poll(() => failing.hits).toBe(3);
    await cluster.create(edgeNode('later'));
    await expect.poll(() => cluster.records()).toBe(edgeHosts(...names, 'later'));
    expect(proxy.calls(isOutputWrite)).toHaveLength(2);
  });

  test.for([
    ['Nodes', { resource: 'nodes' }],
    ['Service', { resource: 'services' }],
    ['output', { name: 'yurt-tunnel-nodes' }],
  ])('the %s syncs late', async ([, input], { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), recordsConfigMap(edgeHosts('stale')), edgeNode('edge'));
    const late = proxy.inject(input, faults.status(503), 3);
    const file = `${scratch()}/hosts`;
    const controller = await start(['--leader-elect=false', `--hosts-file=${file}`], proxy);
    await expect.poll(() => cluster.records()).toBe(edgeHosts('edge'));
    await controller.ready();
    expect(late.hits).toBe(3);
    expect(proxy.calls(isOutputWrite)).toHaveLength(1);
    await expect.poll(() => controller.logged('hosts file written')).toMatchObject([{ added: ['edge'] }]);
    expect(controller.logged(/^(synced|hosts file written)$/)[0].msg).toBe('synced');
  });
});

describe('a broken server is retried at a bounded rate', () => {
  test.for([
    ['500', faults.status(500)],
    ['503 from a load balancer', faults.reply(503, 'no healthy upstream')],
    ['a reply that is not JSON', faults.notJson],
    ['JSON that is no event', faults.reply(200, 'null\n')],
    ['an error in the stream', faults.errorInStream(500)],
    ['a watch that ends at once', faults.reply(200, '')],
    ['a reset', faults.reset],
  ])('%s', async ([, fault], { cluster, proxy, start }) => {
    await startWatching({ cluster, proxy, start }, 'a');
    const broken = proxy.inject({ resource: 'nodes' }, fault, 4);
    proxy.disturb(NODE_WATCH, (response) => response.end());
    await expect.poll(() => broken.hits).toBe(4);
    await cluster.create(edgeNode('b'));
    await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
    const [, , first, , , fourth] = proxy.calls({ resource: 'nodes' });
    expect(fourth.at - first.at).toBeGreaterThan(1_000);
  });

  test.for([429, 500])(
    'a long list finishes although every other page gets %i',
    async (code, { cluster, proxy, start }) => {
      const names = Array.from({ length: 160 }, (_, index) => `edge-${index}`);
      await cluster.create(tunnelService(), ...names.map((name) => edgeNode(name)));
      proxy.limitPages(50);
      let pages = 0;
      proxy.inject(NODE_LIST, (exchange) => (pages++ % 2 ? faults.status(code)(exchange) : exchange.forward()));
      await start([], proxy);
      await expect.poll(() => cluster.records()).toBe(edgeHosts(...names));
    },
  );

  test('the time of the last sync stands still while an input cannot be read', async ({ cluster, proxy, start }) => {
    await cluster.create(tunnelService());
    const controller = await start(['--dns-sync-period=1s'], proxy);
    await expect.poll(() => controller.metric('last_sync_timestamp_seconds')).toBeGreaterThan(0);
    const forbidden = proxy.inject({ resource: 'nodes' }, faults.status(403));
    proxy.disturb({ resource: 'nodes' }, (response) => response.destroy());
    await expect.poll(() => controller.metric('watch_restarts_total', { reason: 'refused' })).toBeGreaterThan(0);
    const stalled = await controller.metric('last_sync_timestamp_seconds');
    const reconciles = () => controller.metric('reconcile_total', { controller: 'records' });
    await expect.poll(reconciles).toBeGreaterThan((await reconciles()) + 2);
    expect(await controller.metric('last_sync_timestamp_seconds')).toBe(stalled);
    forbidden.remove();
    await expect.poll(() => controller.metric('last_sync_timestamp_seconds')).toBeGreaterThan(stalled);
  });

  test('lists take the place of a watch that always ends at once', async ({ cluster, proxy, start }) => {
    const controller = await startWatching({ cluster, proxy, start }, 'a');
    proxy.inject(NODE_WATCH, faults.reply(200, ''));
    proxy.disturb(NODE_WATCH, (response) => response.end());
    await cluster.create(edgeNode('b'));
    await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
    await controller.waitForLog('cannot watch nodes: the watch ended at once');
  });

  test('429 waits for Retry-After', async ({ cluster, proxy, start }) => {
    await cluster.create(tunnelService(), edgeNode('a'));
    proxy.inject(NODE_LIST, faults.status(429, { 'Retry-After': '2' }), 1);
    await start([], proxy);
    await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
    const [refused, retried] = proxy.calls(NODE_LIST);
    expect(retried.at - refused.at).toBeGreaterThanOrEqual(1_990);
  });
});

describe('a broken stream', () => {
  const hostname = ['Hostname', 'b\u00e9b\u00e9'];
  const insideCharacter = (line) => Buffer.from(line).indexOf(0xc3) + 1;

  test.for([
    ['is reset inside a line', (line, response) => response.write(line.slice(0, 40), () => response.destroy())],
    ['ends inside a line', (line, response) => response.end(line.slice(0, 40))],
    ['ends inside a character', (line, response) => response.end(Buffer.from(line).subarray(0, insideCharacter(line)))],
    [
      'pauses inside a character',
      (line, response) => {
        const bytes = Buffer.from(`${line}\n`);
        response.write(bytes.subarray(0, insideCharacter(line)), () =>
          setImmediate(() => response.write(bytes.subarray(insideCharacter(line)))),
        );
      },
    ],
  ])('%s', async ([, fault], { cluster, proxy, start }) => {
    const controller = await startWatching({ cluster, proxy, start }, 'a');
    const cut = proxy.injectLines(NODE_WATCH, fault, 1);
    await cluster.create(edgeNode('b', hostname));
    await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
    expect(cut.hits).toBe(1);
    expect((await controller.waitForLog({ problem: 'hostname_refused' })).msg).toContain(`"${hostname[1]}"`);
  });

  test.for([NODE_WATCH, NODE_LIST, { verb: 'get', resource: 'leases' }])(
    'an endless $verb is hung up on',
    async (match, { cluster, proxy, start }) => {
      let sent = 0;
      const endless = async ({ response }) => {
        sent = await faults.flood(response.writeHead(200));
      };
      proxy.inject(match, endless, 1);
      await startWatching({ cluster, proxy, start }, 'a');
      await expect.poll(() => sent).toBeGreaterThan(0);
      expect(sent).toBeLessThan(64 * 1024 * 1024);
      await cluster.create(edgeNode('b'));
      await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
    },
  );
});
