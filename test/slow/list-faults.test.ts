import { expect } from 'vitest';
import { connect } from '../../src/kube/client.ts';
import { NODES } from '../../src/kube/resources.ts';
import { runProgram } from '../support/controller.ts';
import * as faults from '../support/faults.ts';
import { imageEnv } from '../support/image-runtime.ts';
import { edgeHosts, edgeNode, tunnelService } from '../support/objects.ts';
import { test } from '../support/test.ts';

const NODE_LIST = { verb: 'list', resource: 'nodes' };

test.for([
  ['the same token', () => ({ token: 'again', items: [] })],
  ['new tokens and no objects', (page) => ({ token: `t${page}`, items: [] })],
  ['new tokens and the same objects', (page) => ({ token: `t${page}`, items: [edgeNode('phantom')] })],
  [
    'new tokens and new objects',
    (page) => ({ token: `t${page}`, items: Array.from({ length: 5_000 }, (_, n) => edgeNode(`n${page}-${n}`)) }),
  ],
  ['one page', () => ({ token: undefined, items: Array.from({ length: 100_001 }, (_, n) => edgeNode(`n${n}`)) })],
])('a list that goes on for ever with %s is given up and reported', async ([, pageOf], { cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const endless = proxy.inject(NODE_LIST, (exchange) => {
    const { token, items } = pageOf(endless.hits);
    const metadata = { continue: token, resourceVersion: '1' };
    return faults.reply(200, JSON.stringify({ kind: 'NodeList', metadata, items }))(exchange);
  });
  const controller = await start([], { ...proxy, env: imageEnv() });
  await controller.waitForLog('cannot list nodes: the list does not end', 30_000);
  expect(endless.hits).toBeLessThan(50);
  expect(await cluster.records()).toBeUndefined();
  const { stderr } = await runProgram(['plan', `--kubeconfig=${proxy.kubeconfig}`]);
  expect(stderr).toContain('the list does not end');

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
  ['no items', { kind: 'NodeList' }],
  ['items that are no objects', { kind: 'NodeList', items: [null, 'a'] }],
  ['objects under another key', { kind: 'NodeList', items: [], rows: [edgeNode('phantom')] }],
  ['another kind', { kind: 'PodList', items: [edgeNode('phantom')] }],
])('a reply with %s is not taken for the list', async ([, reply], { cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const history = await cluster.recordHistory();
  proxy.inject(NODE_LIST, faults.reply(200, JSON.stringify(reply)), 1);
  const controller = await start([], proxy);
  await controller.waitForLog('cannot list nodes: the reply is not a');
  await expect.poll(() => history.texts).toEqual([edgeHosts('a')]);
  history.stop();
});

test.for([
  ['the first page', (call) => !call.query.has('continue')],
  ['a later page', (call) => call.query.has('continue')],
])('%s is asked for in parts if it does not arrive in time', async ([, isPage], { cluster, proxy }) => {
  const names = Array.from({ length: 100 }, (_, index) => `edge-${100 + index}`);
  await cluster.create(...names.map((name) => edgeNode(name)));
  const stall = async ({ upstream, response }) => {
    const page = Buffer.concat(await (await upstream()).toArray());
    response.writeHead(200).write(page.subarray(0, page.length / 2));
  };
  proxy.inject(isPage, stall, 1);
  const client = connect({ kubeconfig: proxy.kubeconfig });
  const { items } = await client.list(NODES, {}, (node) => node.metadata.name, { deadlineMs: 5_000 });
  expect(items).toEqual(names);
  const [stalled, again] = proxy.calls(isPage).map((call) => Number(call.query.get('limit')));
  expect(again).toBe(Math.ceil(stalled / 8));
});

test.for(['-1', '1e400x', 'Fri, 31 Dec 1999 23:59:59 GMT', ''])(
  'Retry-After "%s" gets the usual backoff',
  async (value, { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), edgeNode('a'));
    proxy.inject(NODE_LIST, faults.status(429, { 'Retry-After': value }), 2);
    await start([], proxy);
    await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
    const [first, , third] = proxy.calls(NODE_LIST);
    expect(third.at - first.at).toBeGreaterThan(290);
  },
);
