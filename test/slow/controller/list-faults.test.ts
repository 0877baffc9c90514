import { expect } from 'vitest';
import { runProgram } from '../../support/controller.ts';
import { edgeHosts, edgeNode, recordsConfigMap, tunnelService } from '../../support/objects.ts';
import * as faults from '../../support/servers/faults.ts';
import { test } from '../../support/test.ts';
import { imageEnv } from '../../support/tools/image-runtime.ts';

const NODE_LIST = { verb: 'list', resource: 'nodes' };
const laterPage = (call) => call.resource === 'nodes' && call.query.has('continue');
const NAMES = ['a', 'b', 'c', 'd', 'e'];

test("a list that goes on for ever is given up before it fills the image's heap", async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const endless = proxy.inject(NODE_LIST, (exchange) => {
    const items = Array.from({ length: 5_000 }, (_, n) => edgeNode(`n${endless.hits}-${n}`));
    const metadata = { continue: `t${endless.hits}`, resourceVersion: '1' };
    return faults.reply(200, JSON.stringify({ kind: 'NodeList', metadata, items }))(exchange);
  });
  const controller = await start([], { ...proxy, env: imageEnv() });
  await controller.waitForLog('cannot list nodes: the list does not end', 30_000);
  expect(endless.hits).toBeLessThan(50);
  expect(await cluster.records()).toBeUndefined();

  endless.remove();
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
});

test('the objects of a page that was cut count only once, and only if they come again', async ({ cluster, proxy }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const page = JSON.stringify({ kind: 'NodeList', metadata: {}, items: [edgeNode('a'), edgeNode('phantom')] });
  const cut = proxy.inject(NODE_LIST, faults.reply(200, page.slice(0, -2)), 1);
  const { stdout } = await runProgram(['plan', `--kubeconfig=${proxy.kubeconfig}`, '--output=hosts']);
  expect([cut.hits, stdout]).toEqual([1, edgeHosts('a')]);
});

test.for([
  ['410 on the continue token', faults.status(410)],
  ['half a reply', faults.halfReply],
])('nothing is written from a list whose page 2 fails with %s', async ([, fault], { cluster, proxy, start }) => {
  await cluster.create(tunnelService(), recordsConfigMap(edgeHosts('stale')), ...NAMES.map((name) => edgeNode(name)));
  const history = await cluster.recordHistory();
  proxy.limitPages(2);
  const failing = proxy.inject(laterPage, fault, 2);
  await start([], proxy);
  await expect.poll(() => history.texts).toEqual([edgeHosts(...NAMES)]);
  history.stop();
  expect(failing.hits).toBe(2);
});

test.for([
  ['503', faults.status(503)],
  ['a reset', faults.reset],
  ['half a reply', faults.halfReply],
])('%s on the first try of each request does not stop plan', async ([, fault], { cluster, proxy }) => {
  await cluster.create(tunnelService(), ...NAMES.map((name) => edgeNode(name)));
  proxy.limitPages(3);
  const seen = new Set();
  proxy.inject(({ resource, name, query }) => {
    const request = `${resource} ${name} ${query.get('labelSelector')} ${query.has('continue')}`;
    return !seen.has(request) && seen.add(request) !== undefined;
  }, fault);
  const { stdout } = await runProgram(['plan', `--kubeconfig=${proxy.kubeconfig}`, '--output=hosts']);
  expect(stdout).toBe(edgeHosts(...NAMES));
});

test.for([
  ['1', 990],
  ['Fri, 31 Dec 1999 23:59:59 GMT', 95],
])('a 429 with Retry-After "%s" is followed by a wait of %i ms', async ([value, ms], { cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  proxy.inject(NODE_LIST, faults.status(429, { 'Retry-After': value }), 1);
  await start([], proxy);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  const [refused, retried] = proxy.calls(NODE_LIST);
  expect(retried.at - refused.at).toBeGreaterThan(ms);
});
