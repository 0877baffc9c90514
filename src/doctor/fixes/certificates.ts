import { type Evidence, orElse } from '../evidence/evidence.ts';
import { kubectl } from './fixes.ts';

/** Never a bare command: a kubelet can ask for any name, so someone must read the request. */
export function approveRequest(evidence: Evidence, node: string): string {
  const user = `system:node:${node}`;
  const name = orElse(evidence.pendingRequests, undefined)?.get(user);
  const advice = `Approve the pending CSR of ${user}, if it holds only the names and addresses of ${node}.`;
  return name === undefined
    ? `${advice} To find it, run: ${kubectl(evidence, undefined, 'get', 'csr')}`
    : `${advice} When you have read it, run: ${kubectl(evidence, undefined, 'certificate', 'approve', '--', name)}`;
}

export function renewTunnelCertificates({ settings }: Evidence): string {
  return settings.profile === 'raven'
    ? "To renew the proxy server's certificates, remove them from raven-agent's certificate folder on the exposed Gateway's nodes, and restart those pods."
    : "To renew the tunnel server's certificates, remove the files in /var/lib/yurttunnel-server/pki on its host, and restart its pod.";
}
