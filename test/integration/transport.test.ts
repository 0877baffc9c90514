// Which failures renew the credentials, and which count as failures of the connection.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { connect } from '../../src/kube/client.ts';
import { ConnectionError } from '../../src/kube/errors.ts';
import { NODES, PODS } from '../../src/kube/resources.ts';
import { FailureLog } from '../../src/telemetry/log.ts';
import { edgeNode } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { halfReply, reply, statusObject } from '../support/servers/faults.ts';
import { test } from '../support/test.ts';

const LOG = { verb: 'get', resource: PODS, subresource: 'log', namespace: 'default', name: 'pod' };
const unauthorized = (message) => reply(401, JSON.stringify(statusObject(401, { message, reason: 'Unauthorized' })));

function clientWithPlugin(rig, proxy, status = {}) {
  const path = join(scratch(), 'runs');
  const script = `printf x >> ${path}; echo '${JSON.stringify({ status: { token: rig.token, ...status } })}'`;
  const client = connect({ kubeconfig: proxy.kubeconfigFor({ exec: { command: 'sh', args: ['-c', script] } }) });
  return { client, runs: () => readFileSync(path).length };
}

test.for([
  ['a kubelet', 'the server has asked for the client to provide credentials ( pods/log pod)', 1],
  ['the API server', 'Unauthorized', 2],
])('a 401 from %s to ten requests at once', async ([, message, expectedRuns], { rig, proxy }) => {
  const { client, runs } = clientWithPlugin(rig, proxy);
  const refusals = proxy.inject({}, unauthorized(message));
  await Promise.all(
    Array.from({ length: 10 }, () => expect(client.getText(LOG, {})).rejects.toMatchObject({ status: 401 })),
  );
  expect({ runs: runs(), requests: refusals.hits }).toEqual({ runs: expectedRuns, requests: 10 * expectedRuns });
});

test.for([
  ['has no expiry', undefined, 1],
  ['has expired', '2020-01-01T00:00:00Z', 2],
])('a request and a port-forward, with a token that %s', async ([, expirationTimestamp, expected], { rig, proxy }) => {
  const { client, runs } = clientWithPlugin(rig, proxy, { expirationTimestamp });
  await client.list(NODES, {}, () => null);
  await client.kubeconfig.applyToHTTPSOptions({});
  expect(runs()).toBe(expected);
});

function logOf(error) {
  const log = { error: vi.fn(), warn: vi.fn() };
  new FailureLog(log, '').failed(error);
  return { errors: log.error.mock.calls, warnings: log.warn.mock.calls };
}

test.for([new TypeError('a bug'), new Error('a bug')])(
  'an unexpected %s during a request stays what it is, and its stack is logged',
  async (bug, { cluster, proxy }) => {
    await cluster.create(edgeNode('edge'));
    const select = () => {
      throw bug;
    };
    await expect(connect(proxy).list(NODES, {}, select)).rejects.toBe(bug);
    expect(logOf(bug)).toEqual({ errors: [[{ stack: bug.stack }, 'a bug']], warnings: [] });
  },
);

test('a failure of the API or of the disk is logged with no stack', async ({ proxy }) => {
  proxy.inject({}, reply(500, 'down'));
  for (const work of [() => connect(proxy).list(NODES, {}, () => null), async () => readFileSync(scratch())]) {
    const error = await work().catch((thrown) => thrown);
    expect(logOf(error)).toEqual({ errors: [], warnings: [[error.message]] });
  }
});

test('a reply that is cut off is a failure of the connection', async ({ cluster, proxy }) => {
  await cluster.create(edgeNode('edge'));
  proxy.inject({}, halfReply);
  await expect(connect(proxy).list(NODES, {}, () => null)).rejects.toBeInstanceOf(ConnectionError);
  await expect(connect(proxy).get(NODES, { name: 'edge' })).rejects.toBeInstanceOf(ConnectionError);
});
