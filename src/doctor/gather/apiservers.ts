import type { V1Pod } from '@kubernetes/client-node';
import pMap from 'p-map';
import { apiServerContainer } from '../../inspect/apiserver/apiserver.ts';
import { PODS } from '../../kube/resources.ts';
import type { ExaminedNode } from '../evidence/nodes.ts';
import { CALL, Reader } from './reader.ts';

const namespace = 'kube-system';
/** Those of kubeadm and RKE2, and of kops and Talos. */
const USUAL_LABELS = ['component=kube-apiserver', 'k8s-app=kube-apiserver'];
const CONCURRENT_READS = 10;

export async function findApiServers(reader: Reader, nodes: readonly ExaminedNode[]): Promise<V1Pod[]> {
  // Any kubelet can create a mirror pod, with any name and labels.
  const edgeNodes = new Set(nodes.filter((node) => node.edge && !node.controlPlane).map(({ name }) => name));
  const counts = (pod: V1Pod): boolean =>
    !edgeNodes.has(pod.spec?.nodeName ?? '') && !['Succeeded', 'Failed'].includes(pod.status?.phase ?? '');

  const lists = await Promise.all(USUAL_LABELS.map((labelSelector) => reader.list(PODS, { namespace, labelSelector })));
  const labelled = lists.flat().filter(counts);
  const controlPlane = nodes.filter((node) => node.controlPlane);
  const hosts = new Set(labelled.map((pod) => pod.spec?.nodeName));
  const isComplete = labelled.length > 0 && controlPlane.every(({ name }) => hosts.has(name));
  const others = isComplete ? [] : (await findUnlabelled(reader, controlPlane)).filter(counts);
  return [...new Map([...labelled, ...others].map((pod) => [pod.metadata?.name, pod])).values()];
}

/** kube-system has several pods for each node, so only their metadata is listed. */
async function findUnlabelled(reader: Reader, controlPlane: readonly ExaminedNode[]): Promise<V1Pod[]> {
  const nameIfLikely = ({ metadata: { name = '', labels = {} } = {} }: V1Pod): string[] =>
    [name, ...Object.values(labels)].some((text) => /api-?server/.test(text)) ? [name] : [];
  const { items } = await reader.client.list(PODS, { namespace }, nameIfLikely, { ...CALL, metadataOnly: true });
  const limit = { concurrency: CONCURRENT_READS };
  const byName = await pMap(items.flat(), async (name) => (await reader.get(PODS, { namespace, name })) ?? [], limit);
  const byHost = await pMap(controlPlane, ({ name }) => reader.list(PODS, { namespace, nodeName: name }), limit);
  return [...byName, ...byHost].flat().filter(apiServerContainer);
}
