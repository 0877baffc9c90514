// Why a call to a kubelet failed. The steps follow the call: to an address, through TLS, and on to the node.

import { apiServerContainer } from '../../../inspect/apiserver/apiserver.ts';
import { EGRESS_FLAG } from '../../../inspect/apiserver/egress.ts';
import { flagValue, shellWords } from '../../../inspect/pods/command-line.ts';
import { canonicalAddress } from '../../../lib/addresses.ts';
import { lacksCertificate, refusesCertificate } from '../../evidence/calls.ts';
import { type Evidence, orElse, podsOf } from '../../evidence/evidence.ts';
import { hostResolverOf, nameserverOf, ourNameservers } from '../../evidence/nameservers.ts';
import { lookupName } from '../../evidence/nodes.ts';
import { approveRequest, renewTunnelCertificates } from '../../fixes/certificates.ts';
import { setupApiServer } from '../../fixes/fixes.ts';
import type { Cause } from '../causes.ts';
import { listed } from '../check.ts';
import { type Explanation, errorText, type Failure, foundEarlier, foundInNode, statusOf } from './failure.ts';
import { directRoute, tunnelRoute } from './routes.ts';

/** Of a CONNECT that a proxy refuses, Go gives only the words of the status. */
const PROXY_ERROR =
  /^proxyconnect |^(Forbidden|Not Found|Bad Gateway|Service Unavailable|Gateway Time-?out|Proxy Authentication Required)$/i;
const EGRESS_FIX = `To use the tunnel, give the "cluster" entry in --${EGRESS_FLAG} proxyProtocol: Direct. To use Konnectivity, start its server and agents.`;
const CLIENT_CERTIFICATE_FIX =
  "Check that kube-apiserver's --kubelet-client-certificate has not expired, and is from the kubelets' client CA.";
const CONNECTED_TO = /^dial tcp \[?([\da-f.:]+?)\]?:\d+: /;

const NO_DNS: readonly Cause[] = [
  'wrong-nameserver',
  'pod-down',
  'host-resolver-down',
  'records-not-served',
  'dns-service-missing',
  'dns-no-answer',
];
const OLD_DNS: readonly Cause[] = ['records-frozen', 'records-stale', 'dns-wrong-answer'];
/** The causes that say only that the call got nowhere. */
const VAGUE: readonly Cause[] = ['lookup-fails', 'tunnel-unreachable', 'kubelet-unreachable', 'unknown-reply'];

export function explain(failure: Failure): Explanation {
  const { evidence, tunnelled, works } = failure;
  const [cause, fix] = followCall(failure);
  const routeWorks = tunnelled ? works.tunnel : works.direct;
  if (!egressSelector(evidence) || !VAGUE.includes(cause) || routeWorks) return [cause, fix];
  return ['egress-selector', `${EGRESS_FIX} If it is Direct already: ${fix}`];
}

/** The file of the first kube-apiserver that has one. The API does not show what is in it. */
export function egressSelector({ apiServers }: Evidence): string | undefined {
  const flags = orElse(apiServers, []).map((pod) => ({ args: shellWords(apiServerContainer(pod) ?? {}) }));
  return flags.map((each) => flagValue(each, EGRESS_FLAG)).find(Boolean);
}

function followCall(failure: Failure): Explanation {
  const { node, tunnelled } = failure;
  const route = tunnelled ? tunnelRoute : directRoute;
  const steps = [foundInNode, proxy, lookup, wrongAddress, servingCertificate, clientCertificate, refusal, route];
  for (const step of steps) {
    const explanation = step(failure);
    if (explanation) return explanation;
  }
  const fix = `Look for that text in the logs of kube-apiserver${tunnelled ? ', the tunnel server' : ''} and the kubelet of ${node.name}.`;
  return ['unknown-reply', fix];
}

function proxy(failure: Failure): Explanation | undefined {
  if (/^No (agent|backend) available/i.test(errorText(failure))) return ['egress-selector', EGRESS_FIX];
  if (!PROXY_ERROR.test(errorText(failure))) return undefined;
  const fix = "In kube-apiserver's environment, add the nodes' Hostnames, or their domain, to NO_PROXY.";
  return foundEarlier(failure, 'https-proxy') ?? ['https-proxy', fix];
}

/** Go goes on to the next nameserver after a failure, and names only the last. So its error does not say who is at fault. */
function lookup(failure: Failure): Explanation | undefined {
  const { evidence, reply, works } = failure;
  // A nameserver that drops packets can take longer than we wait.
  if (reply.kind === 'silence' && !works.direct && !works.tunnel) return foundEarlier(failure, 'pod-down');
  if (!errorText(failure).startsWith('lookup ')) return undefined;
  const found = foundEarlier(failure, ...NO_DNS, ...OLD_DNS);
  if (found) return found;
  const used = orElse(() => evidence.apiServers().map(({ spec }) => nameserverOf(spec, evidence)), []);
  const ours = orElse(() => ourNameservers(evidence), []).find((address) => used.includes(address));
  const resolver = ours === undefined ? undefined : hostResolverOf(evidence);
  if (resolver && resolver.hostAddress === ours) {
    const pods = orElse(() => podsOf(evidence, resolver), []).map(({ name, node }) => `${name} on ${node}`);
    const fix = `Check the pod on the host of the kube-apiserver that you reach: ${listed(pods)}. Its status may lag, so run doctor on that host, which asks it.`;
    return ['host-resolver-down', fix];
  }
  const fix = ours
    ? `Let the control plane reach our DNS at ${ours}, port 53. A ClusterIP needs kube-proxy there.`
    : 'See which nameserver kube-apiserver asks first. If it is ours, let the control plane reach it. If not, see docs/setup.md.';
  return ['lookup-fails', fix];
}

function wrongAddress(failure: Failure): Explanation | undefined {
  const { evidence, node, reply } = failure;
  const { plan, ownsName } = evidence.state();
  const planned = plan.records.records.get(lookupName(node));
  const used = canonicalAddress(CONNECTED_TO.exec(errorText(failure))?.[1] ?? '');
  if (!used || !planned || planned.includes(used)) return undefined;
  // With an address in the URL, there was no lookup.
  if (reply.kind === 'error' && canonicalAddress(reply.host))
    return foundEarlier(failure, 'hostname-not-first') ?? ['hostname-not-first', setupApiServer(evidence, undefined)];
  const fix = `Its record is ${listed(planned)}. Remove ${lookupName(node)} from /etc/hosts on the control-plane hosts, and restart kube-apiserver.`;
  const found = foundEarlier(failure, 'hosts-entry', 'wrong-nameserver', ...OLD_DNS);
  return found ?? (ownsName(node) ? ['hosts-entry', fix] : undefined);
}

/** The tunnel server ends TLS, so for a tunnelled node the certificate is the server's. */
function servingCertificate(failure: Failure): Explanation | undefined {
  const { evidence, node, reply, tunnelled } = failure;
  if (errorText(failure).includes('x509: certificate has expired')) {
    const renew = tunnelled ? renewTunnelCertificates(evidence) : approveRequest(evidence, node.name);
    return ['serving-certificate', `Check the control plane's clock first. ${renew}`];
  }
  if (lacksCertificate(reply)) {
    const server = "Approve the tunnel server's CSR if it is pending. If not, the kubelet may lack one. ";
    return ['serving-certificate', (tunnelled ? server : '') + approveRequest(evidence, node.name)];
  }
  if (!refusesCertificate(reply)) return undefined;
  if (!tunnelled) {
    const fix = `Give the kubelet of ${node.name} a certificate for its Hostname, from kube-apiserver's kubelet CA.`;
    return ['serving-certificate', fix];
  }
  const found = foundEarlier(failure, 'kubelet-ca');
  return found ?? ['kubelet-ca', setupApiServer(evidence, undefined, '--kubelet-ca=remove')];
}

function refusal(failure: Failure): Explanation | undefined {
  const { node, reply, tunnelled } = failure;
  if (reply.kind !== 'status') return undefined;
  if (reply.status === 405) {
    const fix = `Set enableDebuggingHandlers: true for the kubelet of ${node.name}, and restart it.`;
    return ['debugging-handlers-off', fix];
  }
  if (reply.status === 403) {
    // Not a command: the user's name would come from the kubelet, which may lie.
    const caller = tunnelled ? 'the tunnel server' : 'kube-apiserver';
    const fix = `Bind the ClusterRole system:kubelet-api-admin to the user in the client certificate of ${caller}.`;
    return ['kubelet-forbids', fix];
  }
  if (reply.status !== 500 || !reply.text.includes('Authorization error')) return undefined;
  return ['kubelet-forbids', `Restore the connection from ${node.name} to the API server, and check its YurtHub.`];
}

/** The tunnel server calls the kubelet with a client certificate of its own. */
function clientCertificate(failure: Failure): Explanation | undefined {
  const { evidence, node, tunnelled, works } = failure;
  const is401 = statusOf(failure) === 401;
  if (!is401 && !/remote error: tls: .*certificate/.test(errorText(failure))) return undefined;
  const onNode = `Check the clock and the kubelet's authentication.x509.clientCAFile on ${node.name}.`;
  if (!tunnelled) return ['client-certificate', works.direct ? onNode : CLIENT_CERTIFICATE_FIX];
  // TLS ends at the tunnel server, so it is kube-apiserver's certificate that was refused.
  if (!is401) return ['client-certificate', CLIENT_CERTIFICATE_FIX];
  if (works.tunnel) return ['client-certificate', onNode];
  const renew = renewTunnelCertificates(evidence);
  return ['client-certificate', works.direct ? renew : `${renew} ${CLIENT_CERTIFICATE_FIX}`];
}
