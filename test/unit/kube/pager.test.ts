import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { NODES } from '../../../src/kube/resources.ts';
import { sleep } from '../../../src/lib/time.ts';
import { FakeApi, hang, refuse } from '../../support/fake-api.ts';
import { pass, useFakeClock } from '../../support/fake-clock.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];
const node = (name) => ({ metadata: { name } });

/** Only a full page has the next one asked for early. */
const THREE_FULL_PAGES = Array.from({ length: 1_500 }, (_, index) => `n${1_000 + index}`);

function serverOf(pageSize, names = NAMES) {
  useFakeClock();
  const api = new FakeApi();
  api.pageSize = pageSize;
  for (const name of names) api.put(name);
  return api;
}

/** The names, or the message of the failure. */
async function list(api) {
  const listing = api.client.list(NODES, {}, ({ metadata }) => metadata.name, { retry: true });
  const result = listing.then(({ items }) => items).catch(({ message }) => message);
  await pass(600_000);
  return result;
}

/** Sends a page in ten parts. */
const trickle = (pauseMs) => (_, serve) => {
  const [body, text] = [new PassThrough(), JSON.stringify(serve())];
  const send = async () => {
    for (const part of text.match(new RegExp(`.{1,${Math.max(80, Math.ceil(text.length / 10))}}`, 'g'))) {
      body.write(part);
      await sleep(pauseMs);
    }
    body.end();
  };
  void send();
  return body;
};

test('over a slow link a page may take minutes, while its objects keep coming', async () => {
  const api = serverOf(6);
  api.inject('list', trickle(10_000));
  expect(await list(api)).toEqual(NAMES);
  expect(api.calls).toHaveLength(1);
});

test('the next page is asked for towards the end of this one, but not the one after it', async () => {
  const api = serverOf(500, THREE_FULL_PAGES);
  api.inject('list', trickle(1_000));
  expect(await list(api)).toEqual(THREE_FULL_PAGES);
  const [first, second, third] = api.calls.map(({ at }) => at);
  expect(second - first).toBeGreaterThan(5_000);
  expect(second - first).toBeLessThan(9_000);
  expect(third - first).toBeGreaterThan(10_000);
});

test('a first page that is asked for again is not joined to the pages of its first try', async () => {
  const api = serverOf(500, THREE_FULL_PAGES);
  const cutAndChange = (_, serve) => {
    const text = JSON.stringify(serve());
    api.delete(THREE_FULL_PAGES[0]);
    return new PassThrough().end(text.slice(0, -5));
  };
  api.inject('list', cutAndChange, 1);
  expect(await list(api)).toEqual(THREE_FULL_PAGES.slice(1));
});

test.for([
  ['a 500', refuse(500), 100],
  ['a 429', refuse(429, 7), 7_000],
  ['silence', hang, 30_000],
])('%s for every other page costs only that page, after a wait', async ([, fault, waitMs]) => {
  const api = serverOf(2);
  api.inject('list', (call, serve) => (api.calls.length % 2 ? serve() : fault(call)));
  expect(await list(api)).toEqual(NAMES);
  expect(api.calls.map(({ query }) => query.continue)).toEqual([undefined, '7-2', '7-2', '7-4', '7-4']);
  expect(api.calls[2].at - api.calls[1].at).toBeGreaterThanOrEqual(waitMs);
});

test.for([
  ['the same token', () => ({ token: 'again', items: [] })],
  ['new tokens and no objects', (page) => ({ token: `t${page}`, items: [] })],
  ['new tokens and the same objects', (page) => ({ token: `t${page}`, items: [node('phantom')] })],
  ['one page', () => ({ token: undefined, items: Array(100_001).fill(node('n')) })],
])('a list that goes on for ever with %s is given up', async ([, pageOf]) => {
  const api = serverOf(2);
  api.inject('list', () => {
    const { token, items } = pageOf(api.calls.length);
    return { kind: 'NodeList', metadata: { continue: token, resourceVersion: '1' }, items };
  });
  expect(await list(api)).toContain('the list does not end');
  expect(api.calls.length).toBeLessThan(15);
});

test.for([
  ['no items', { kind: 'NodeList' }],
  ['items that are no objects', { kind: 'NodeList', items: [null, 'a'] }],
  ['objects under another key', { kind: 'NodeList', items: [], rows: [node('phantom')] }],
  ['another kind', { kind: 'PodList', items: [node('phantom')] }],
])('a reply with %s is not taken for the list', async ([, reply]) => {
  const api = serverOf(2);
  api.inject('list', () => reply);
  expect(await list(api)).toContain('cannot list nodes: the reply is not a');
});
