// One test on the real server for each kind of fault. Their timing is in test/unit/kube, on a fake clock.
import { describe, expect } from 'vitest';
import { LEASE } from '../../support/cluster.ts';
import { QUICK_ELECTION } from '../../support/controller.ts';
import { edgeHosts, edgeNode, recordsConfigMap, tunnelService } from '../../support/objects.ts';
import { scratch } from '../../support/process.ts';
import * as faults from '../../support/servers/faults.ts';
import { isOutputWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';

const NODE_WATCH = { verb: 'watch', resource: 'nodes' };
const NODE_LIST = { verb: 'list', resource: 'nodes' };

async function startWatching({ cluster, proxy, start }, ...names) {
  await cluster.create(tunnelService(), ...names.map((name) => edgeNode(name)));
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  await expect.poll(() => proxy.watching(NODE_WATCH)).toBe(true);
  return controller;
}

describe('a watch that cannot go on is followed by a list, which sees deletions in the gap', () => {
  test.for([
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
  test.for([
    ['Nodes', { resource: 'nodes' }],
    ['Service', { resource: 'services' }],
    ['output', { name: 'yurt-tunnel-nodes' }],
  ])('the %s syncs late', async ([, input], { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), recordsConfigMap(edgeHosts('stale')), edgeNode('edge'));
    const late = proxy.inject(input, faults.status(503), 2);
    const file = `${scratch()}/hosts`;
    const controller = await start(['--leader-elect=false', `--hosts-file=${file}`], proxy);
    await expect.poll(() => cluster.records()).toBe(edgeHosts('edge'));
    await controller.ready();
    expect(late.hits).toBe(2);
    expect(proxy.calls(isOutputWrite)).toHaveLength(1);
    await expect.poll(() => controller.logged('hosts file written')).toMatchObject([{ added: ['edge'] }]);
    expect(controller.logged(/^(synced|hosts file written)$/)[0].msg).toBe('synced');
  });
});

describe('a broken server', () => {
  test.for([
    ['503 from a load balancer', faults.reply(503, 'no healthy upstream')],
    ['a reply that is not JSON', faults.notJson],
    ['a reset', faults.reset],
  ])('%s is outlasted', async ([, fault], { cluster, proxy, start }) => {
    await startWatching({ cluster, proxy, start }, 'a');
    const broken = proxy.inject({ resource: 'nodes' }, fault, 3);
    proxy.disturb(NODE_WATCH, (response) => response.end());
    await expect.poll(() => broken.hits).toBe(3);
    await cluster.create(edgeNode('b'));
    await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
  });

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

  test('a silent write is given up and made again', async ({ cluster, proxy, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge'), recordsConfigMap(''));
    proxy.inject({ verb: 'patch' }, faults.silence, 1);
    const controller = await start([], proxy);
    await expect.poll(() => cluster.records()).toContain('edge');
    expect(controller.logged(/^cannot patch configmaps .*no answer within 10 s/)).toHaveLength(1);
  });

  test('one that is too slow for the renew deadline gets writes, and no longer Lease', async ({
    cluster,
    proxy,
    start,
  }) => {
    await cluster.create(tunnelService(), edgeNode('a'));
    proxy.inject({}, faults.slowReply(1_000));
    const controller = await start([...QUICK_ELECTION, '--leader-elect-renew-deadline=2s'], proxy);
    await controller.waitForLog('records written');
    await expect.poll(() => proxy.calls({ verb: 'update', resource: 'leases' }).length).toBeGreaterThan(2);
    expect(controller.logged('stopped leading')).toEqual([]);
    for (const { body } of proxy.calls({ verb: 'update' })) expect(JSON.parse(body).spec.leaseDurationSeconds).toBe(4);
    expect(await controller.stop('SIGTERM')).toBe(0);
    expect((await cluster.get(LEASE)).spec.holderIdentity).toBe('');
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
