// Which failures renew the credentials, and which count as failures of the connection.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { connect } from '../../src/kube/client.ts';
import { ConnectionError } from '../../src/kube/errors.ts';
import { NODES, PODS } from '../../src/kube/resources.ts';
import { FailureLog } from '../../src/telemetry/log.ts';
import { halfReply, reply, statusObject } from '../support/faults.ts';
import { edgeNode } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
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

test('a programming error during a request stays what it is, and its stack is logged', async ({ cluster, proxy }) => {
  await cluster.create(edgeNode('edge'));
  const error = await connect(proxy)
    .list(NODES, {}, (node) => node.missing.field)
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  const log = { error: vi.fn() };
  new FailureLog(log, '').failed(error);
  expect(log.error).toHaveBeenCalledWith({ stack: expect.stringContaining('transport.test.ts') }, error.message);
});

test('a reply that is cut off is a failure of the connection', async ({ cluster, proxy }) => {
  await cluster.create(edgeNode('edge'));
  proxy.inject({}, halfReply);
  await expect(connect(proxy).list(NODES, {}, () => null)).rejects.toBeInstanceOf(ConnectionError);
  await expect(connect(proxy).get(NODES, { name: 'edge' })).rejects.toBeInstanceOf(ConnectionError);
});
