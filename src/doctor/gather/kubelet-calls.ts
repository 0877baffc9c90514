// Asks kubelets for a pod's log, as `kubectl logs` does. A node's proxy proves nothing: yurt-tunnel never passes it.
import type { V1Pod } from '@kubernetes/client-node';
import pMap from 'p-map';
import { ApiError, hasStatus, isTimeout, KubeError } from '../../kube/errors.ts';
import { PODS } from '../../kube/resources.ts';
import { now } from '../../lib/time.ts';
import { type CallResult, KUBELET_DEADLINE_MS, type KubeletCall, resultOfReply } from '../evidence/calls.ts';
import type { ExaminedNode } from '../evidence/nodes.ts';
import type { PlanState } from '../evidence/plan-state.ts';
import { type Batch, toBatches } from '../evidence/sites.ts';
import { Reader, whyItFailed } from './reader.ts';

const CONCURRENT_CALLS = 64;
/** Without --all, no call starts later than this. */
const LAST_START_MS = 60_000;
const TOO_LATE = `its turn did not come within ${LAST_START_MS / 1000} s, and --all has no such limit`;

/** kube-apiserver passes a kubelet's status on, so only the words tell its own refusals from the kubelet's. */
const OWN_REFUSAL = /^(pods "[^"]*" is forbidden|Unauthorized$|Too many requests)/;

export type OnProgress = (done: number, total: number) => void;

export async function callKubelets(
  reader: Reader,
  { followed, nodes, tunnel }: PlanState,
  all: boolean,
  onProgress: OnProgress,
): Promise<KubeletCall[]> {
  const ready = followed ? [followed] : nodes.filter((node) => !node.offline);
  const batches = all ? ready.map((node) => [node]) : toBatches(ready, tunnel);
  const lastStart = all ? Number.POSITIVE_INFINITY : now() + LAST_START_MS;
  let [done, total] = [0, 0];
  const callEach = (round: readonly Batch[]): Promise<KubeletCall[][]> => {
    total += round.length;
    const work = (batch: Batch): Promise<KubeletCall[]> =>
      callOneOf(reader, batch, lastStart).finally(() => onProgress(++done, total));
    return pMap(round, work, { concurrency: CONCURRENT_CALLS });
  };

  const first = await callEach(batches);
  // A second node tells a site's failure from one node's. Where very many sites fail, the cause is not in the nodes.
  const failed = batches.flatMap((batch, index) => {
    const calls = first[index] ?? [];
    const isInDoubt = batch[0]?.site !== undefined && calls.at(-1)?.result.kind === 'failed';
    return isInDoubt ? [batch.slice(calls.length).reverse()] : [];
  });
  const second = failed.length <= CONCURRENT_CALLS ? await callEach(failed) : [];
  return [...first, ...second].flat();
}

/** Goes on to the next node until one has a pod. */
async function callOneOf(reader: Reader, batch: Batch, lastStart: number): Promise<KubeletCall[]> {
  const calls: KubeletCall[] = [];
  for (const node of batch) {
    const result: CallResult =
      now() > lastStart ? { kind: 'not-called', why: TOO_LATE } : await callKubelet(reader, node).catch(notCalled);
    calls.push({ node, result });
    if (result.kind !== 'no-pod') break;
  }
  return calls;
}

async function callKubelet(reader: Reader, node: ExaminedNode): Promise<CallResult> {
  const pod = (await findPod(reader, node, 'kube-system')) ?? (await findPod(reader, node).catch(ignoreForbidden));
  if (!pod) return { kind: 'no-pod' };
  const { namespace, name } = pod.metadata ?? {};
  const access = { verb: 'get', resource: PODS, subresource: 'log', namespace, name };
  // No line of the log is asked for.
  const query = { container: pod.spec?.containers[0]?.name, tailLines: '0', limitBytes: '1' };
  try {
    await reader.client.getText(access, query, { deadlineMs: KUBELET_DEADLINE_MS });
    return { kind: 'reached' };
  } catch (error) {
    if (isTimeout(error)) return { kind: 'failed', reply: { kind: 'silence' } };
    if (!(error instanceof ApiError) || OWN_REFUSAL.test(error.detail)) throw error;
    const hasLeft = /^(pods|nodes) "[^"]*" not found/.test(error.detail);
    // A kubelet need not know a pod that does not run.
    if (error.status === 404 && (hasLeft || !isRunning(pod))) return { kind: 'no-pod' };
    return resultOfReply(error.status, error.detail);
  }
}

async function findPod(reader: Reader, node: ExaminedNode, namespace?: string): Promise<V1Pod | undefined> {
  // Many of these open a connection at once, which takes a busy API server longer than one request.
  const pods = await reader.list(PODS, { namespace, nodeName: node.name }, KUBELET_DEADLINE_MS);
  const lasting = pods.filter(({ metadata }) => metadata?.deletionTimestamp === undefined);
  // In kube-system only a running pod will do, since another namespace may have one.
  return lasting.find(isRunning) ?? (namespace === undefined ? lasting[0] : undefined);
}

function isRunning({ status }: V1Pod): boolean {
  return status?.phase === 'Running';
}

function ignoreForbidden(error: unknown): undefined {
  if (hasStatus(error, 403)) return undefined;
  throw error;
}

function notCalled(error: unknown): CallResult {
  if (!(error instanceof KubeError)) throw error;
  return { kind: 'not-called', why: whyItFailed(error) };
}
