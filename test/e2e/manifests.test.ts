import { expect, onTestFinished, test } from 'vitest';
import { anywhere, CONTROL_PLANE, HOST_RESOLVERS, HOST_WRITERS, inNamespace, OURS, theNode } from './cluster.ts';
import { overlay } from './overlay.ts';

const HOST_RESOLVER = 'tunnel-dns-controller-host-resolver';
const system = inNamespace('kube-system');

test('the plain manifests sync and serve under their own ServiceAccount, and never wipe the records', async () => {
  const node = await theNode();
  const source = overlay();
  const pods = async () => (await system.get('pods', OURS)).items;
  onTestFinished(async () => {
    await anywhere.remove(source);
    await system.remove('service/x-tunnel-server-internal-svc', 'pod/answer');
    await system.remove('configmap', 'yurt-tunnel-nodes', 'yurt-tunnel-server-cfg');
  });
  await system.labelEdge(node.name, false);
  await system.kubectl(['label', '--overwrite', 'node', node.name, `${CONTROL_PLANE}=`]);
  await system.createTunnelService();
  await system.kubectl(['create', 'configmap', 'yurt-tunnel-server-cfg', '--from-literal=http-proxy-ports=9100']);

  await anywhere.kubectl(['apply', source]);
  await system.kubectl(['rollout', 'status', 'deployment/tunnel-dns-controller', '--timeout=3m']);
  expect((await pods()).map((pod) => pod.spec.serviceAccountName)).toEqual(Array(2).fill('tunnel-dns-controller'));
  await expect.poll(system.records).toEqual([`${node.address}\t${node.name}`]);
  const ports = async () => (await system.get('service', 'x-tunnel-server-internal-svc')).spec.ports;
  await expect.poll(ports).toContainEqual(expect.objectContaining({ name: 'dnat-9100' }));
  await system.startPod('answer', 'await-answer.js', await system.clusterIP('tunnel-dns'), node.name, node.address);
  await system.awaitSuccess('answer');
  await expect.poll(async () => (await system.get('daemonset', HOST_RESOLVER)).status.numberReady).toBe(1);

  const before = await system.get('configmap', 'yurt-tunnel-nodes');
  await anywhere.kubectl(['apply', source]);
  await anywhere.remove(source);
  await expect.poll(pods).toEqual([]);
  for (const selector of [HOST_RESOLVERS, HOST_WRITERS]) {
    await expect.poll(async () => (await system.get('pods', selector)).items).toEqual([]);
  }
  expect(await system.get('configmap', 'yurt-tunnel-nodes')).toEqual(before);
});
