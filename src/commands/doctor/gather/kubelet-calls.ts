import type { V1Pod } from '@kubernetes/client-node';
import { ApiError, ConnectionError, hasStatus, KubeError } from '../../../kube/errors.ts';
import { NODES, PODS } from '../../../kube/resources.ts';
import { DeadlineError } from '../../../lib/time.ts';
import type { CallResult, KubeletCall } from '../evidence/calls.ts';
import type { PlanState } from '../evidence/evidence.ts';
import { type ExaminedNode, sample } from '../evidence/nodes.ts';
import { briefly, Reader } from './reader.ts';

const TUNNELLED_NODES = 3;
const DIRECT_NODES = 2;
/** Go gives up on a silent nameserver, or a TLS handshake, after 10 s, and only then says which it was. */
const KUBELET_DEADLINE_MS = 12_000;

export function callKubelets(reader: Reader, { followed, nodes, tunnel }: PlanState): Promise<KubeletCall[]> {
  const some = (tunnelled: boolean, limit: number): ExaminedNode[] =>
    sample(
      nodes.filter((node) => !node.offline && tunnel.carries(node) === tunnelled),
      limit,
    );
  const chosen = followed ? [followed] : [...some(true, TUNNELLED_NODES), ...some(false, DIRECT_NODES)];
  return Promise.all(chosen.map((node) => callKubelet(reader, node)));
}

async function callKubelet(reader: Reader, node: ExaminedNode): Promise<KubeletCall> {
  const pod = await findPod(reader, node);
  const { namespace, name } = pod?.metadata ?? {};
  const deadlineMs = KUBELET_DEADLINE_MS;
  // No line of the log is asked for.
  const query = { container: pod?.spec?.containers[0]?.name, tailLines: '0', limitBytes: '1' };
  const call = pod
    ? reader.text({ verb: 'get', resource: PODS, subresource: 'log', namespace, name }, query, { deadlineMs })
    : reader.text(
        { verb: 'get', resource: NODES, subresource: 'proxy', name: node.name },
        {},
        { deadlineMs, suffix: '/healthz' },
      );
  return { node, by: pod ? 'log' : 'proxy', result: await call.then(() => ({ kind: 'answered' }) as const, resultOf) };
}

async function findPod(reader: Reader, node: ExaminedNode): Promise<V1Pod | undefined> {
  // Version 0 is served from kube-apiserver's index by node, and not by a scan of every pod.
  const query = { fieldSelector: `spec.nodeName=${node.name},status.phase=Running`, resourceVersion: '0' };
  try {
    const { items }: { items?: V1Pod[] } = await reader.json(
      { verb: 'list', resource: PODS, namespace: 'kube-system' },
      query,
    );
    return items?.find((pod) => pod.metadata?.deletionTimestamp === undefined);
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

function resultOf(error: unknown): CallResult {
  if (!(error instanceof KubeError)) throw error;
  if (error instanceof ConnectionError && error.cause instanceof DeadlineError)
    return { kind: 'timeout', seconds: KUBELET_DEADLINE_MS / 1000 };
  // kube-apiserver passes a kubelet's status on, so only the words tell its own refusals from the kubelet's.
  if (!(error instanceof ApiError) || /(pods|nodes) "[^"]*" (is forbidden|not found)/.test(error.detail)) {
    return { kind: 'not-called', why: briefly(error) };
  }
  return { kind: 'error', status: error.status, text: error.detail };
}
