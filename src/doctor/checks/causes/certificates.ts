// TLS, authentication and authorization. The tunnel server ends TLS, and calls the kubelet with its own certificate.
import { KUBELET_CA_FLAG } from '../../../inspect/apiserver/apiserver.ts';
import { lacksCertificate, type Reply, refusesCertificate } from '../../evidence/calls.ts';
import { orElse } from '../../evidence/evidence.ts';
import { kubectl, setupApiServer } from '../../fixes/fixes.ts';
import { type Cause, type Failure, goError, httpStatus } from './failure.ts';

const refusesClient = goError(/remote error: tls: .*certificate/);
const isUnauthorized = (reply: Reply): boolean => httpStatus(401)(reply) || refusesClient(reply);

const RENEW_CLIENT =
  "Give kube-apiserver a --kubelet-client-certificate that has not expired, from the kubelets' client CA.";

export const CERTIFICATE_CAUSES: readonly Cause[] = [
  {
    reply: goError(/x509: certificate has expired/),
    says: ({ route }) =>
      `the certificate of ${route === 'tunnel' ? 'the tunnel server' : 'its kubelet'} has expired, or a clock is wrong`,
    fix: (failure) =>
      `Check the control plane's clock. If it is right: ${failure.route === 'tunnel' ? renewTunnel(failure) : approveRequest(failure)}`,
  },
  {
    reply: refusesCertificate,
    route: 'tunnel',
    says: () => 'it refuses the certificate',
    fix: ({ evidence }) => setupApiServer(evidence, undefined, '--kubelet-ca=remove'),
  },
  {
    reply: refusesCertificate,
    says: () => 'it refuses the certificate',
    fix: ({ node }) =>
      `Give the kubelet of ${node.name} a certificate for its Hostname from the CA in --${KUBELET_CA_FLAG}.`,
  },
  {
    reply: lacksCertificate,
    route: 'tunnel',
    says: () => 'the tunnel server has no serving certificate, or the kubelet has none and is dialled directly',
    fix: (failure) => `Approve the tunnel server's CSR if it is pending. For the kubelet: ${approveRequest(failure)}`,
  },
  { reply: lacksCertificate, says: () => 'its kubelet has no serving certificate', fix: approveRequest },
  {
    reply: httpStatus(401),
    route: 'tunnel',
    when: ({ works }) => works.tunnel,
    says: () =>
      "its kubelet refuses the tunnel server's client certificate, which others accept: it trusts another CA, or one server of several has a stale certificate",
    fix: (failure) =>
      `Check the clock and authentication.x509.clientCAFile on ${failure.node.name}. If they are right: ${renewTunnel(failure)}`,
  },
  {
    reply: httpStatus(401),
    route: 'tunnel',
    when: ({ works }) => works.direct,
    says: () => "its kubelet refuses the tunnel server's client certificate",
    fix: renewTunnel,
  },
  {
    reply: httpStatus(401),
    route: 'tunnel',
    says: () => "a client certificate is not accepted: the tunnel server's, or kube-apiserver's",
    fix: (failure) => `${renewTunnel(failure)} If kubelets in the cloud answer 401 too: ${RENEW_CLIENT}`,
  },
  {
    reply: isUnauthorized,
    route: 'direct',
    when: ({ works }) => works.direct,
    says: () => 'its client certificate is not accepted there, though other kubelets accept it',
    fix: ({ node }) => `Check the clock and the kubelet's authentication.x509.clientCAFile on ${node.name}.`,
  },
  { reply: isUnauthorized, says: () => 'its client certificate is not accepted', fix: () => RENEW_CLIENT },
  {
    reply: httpStatus(403),
    says: ({ route }) =>
      `its kubelet does not authorize the user of ${route === 'tunnel' ? "the tunnel server's" : "kube-apiserver's"} client certificate`,
    // Not a command: the user's name would come from the kubelet, which may lie.
    fix: () => 'Bind the ClusterRole system:kubelet-api-admin to the user that this certificate names.',
  },
  {
    reply: httpStatus(500, /Authorization error/),
    says: () => 'its kubelet cannot ask the API server whether the call is allowed',
    fix: ({ node }) =>
      `Restore the connection from ${node.name} to the API server, and check its YurtHub if it has one.`,
  },
];

/** Never a bare command: a kubelet can ask for any name, so someone must read the request. */
function approveRequest({ evidence, node }: Failure): string {
  const user = `system:node:${node.name}`;
  const name = orElse(evidence.pendingRequests, undefined)?.get(user);
  const check = `check that it holds only the names and addresses of ${node.name}`;
  if (name === undefined) {
    const list = kubectl(evidence, undefined, 'get', 'csr');
    return `Find the pending CSR of ${user}, ${check}, and approve it with "kubectl certificate approve". To list them: ${list}`;
  }
  const approve = kubectl(evidence, undefined, 'certificate', 'approve', '--', name);
  return `Its CSR is pending: ${check}, then run: ${approve}`;
}

function renewTunnel({ evidence }: Failure): string {
  return evidence.settings.profile === 'raven'
    ? "Remove the proxy server's certificates from raven-agent's certificate folder on the exposed Gateway's nodes, and restart those pods."
    : "Remove the files in /var/lib/yurttunnel-server/pki on the tunnel server's host, and restart its pod: it then requests new certificates.";
}
