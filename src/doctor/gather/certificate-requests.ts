import { CERTIFICATE_REQUESTS } from '../../kube/resources.ts';
import { type KubeletCall, lacksCertificate } from '../evidence/calls.ts';
import { Reader } from './reader.ts';

const SERVING_SIGNER = 'kubernetes.io/kubelet-serving';

/** The newest pending request for a serving certificate, by the user who made it. Read only if a call shows a need. */
export async function readPendingRequests(reader: Reader, calls: readonly KubeletCall[]): Promise<Map<string, string>> {
  if (!calls.some(({ result }) => result.kind === 'failed' && lacksCertificate(result.reply))) return new Map();
  const requests = await reader.map(CERTIFICATE_REQUESTS, {}, ({ metadata, spec, status }) =>
    spec.signerName === SERVING_SIGNER && !status?.conditions?.length
      ? [{ user: spec.username ?? '', name: metadata?.name ?? '', createdAt: String(metadata?.creationTimestamp) }]
      : [],
  );
  const oldestFirst = requests.flat().sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  return new Map(oldestFirst.map(({ user, name }) => [user, name]));
}
