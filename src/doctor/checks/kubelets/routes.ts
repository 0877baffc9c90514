// The last part of a call: through the tunnel, or to the node's own address.
import { EDGE_LABEL, POOL_LABEL } from '../../../inspect/openyurt/openyurt.ts';
import { GATEWAY_LABEL } from '../../../inspect/openyurt/raven.ts';
import { orElse } from '../../evidence/evidence.ts';
import { whyProxyIsOff } from '../../evidence/tunnel.ts';
import { kubectl } from '../../fixes/fixes.ts';
import { switchOnProxy } from '../../fixes/raven.ts';
import { addKubeletPort } from '../../fixes/tunnel-service.ts';
import { listed } from '../check.ts';
import {
  type Explanation,
  errorText,
  type Failure,
  foundEarlier,
  isUnreachable,
  statusOf,
  timedOut,
} from './failure.ts';

const NO_SERVICE = ['tunnel-service-missing', 'tunnel-no-address'] as const;
const NO_SERVER = ['tunnel-server-down', 'tunnel-port-wrong', 'tunnel-server-loopback'] as const;

export function tunnelRoute(failure: Failure): Explanation | undefined {
  const { node, works } = failure;
  const [status, text] = [statusOf(failure), errorText(failure)];
  const ports = orElse(failure.evidence.tunnelService, undefined)?.spec?.ports;
  if (isUnreachable(failure) && ports && !ports.some(({ port }) => port === node.kubeletPort))
    return ['tunnel-port-missing', addKubeletPort(failure.evidence, node.kubeletPort)];
  if (status === 503 || (timedOut(failure) && works.tunnel)) {
    const fix = `Check that ${node.name} can reach the tunnel server, that its tunnel agent runs, and that its kubelet runs and has a serving certificate.`;
    return gatewayDown(failure) ?? foundEarlier(failure, 'server-count') ?? ['agent-down', fix];
  }
  if (status === 400) {
    const fix = `Check that ${node.name} has an InternalIP, and look in the tunnel server's log for errors in reading pods and nodes.`;
    return gatewayDown(failure) ?? ['tunnel-refuses', fix];
  }
  if (status === 404) return ['wrong-kubelet', giveOwnAddress(failure)];
  if (/HTTP response to HTTPS client|does not look like a TLS handshake/.test(text)) {
    const fix = `Send port ${node.kubeletPort} of the tunnel's Service to the server's port for HTTPS.`;
    return foundEarlier(failure, 'tunnel-port-wrong') ?? ['tunnel-port-wrong', fix];
  }
  if (!isUnreachable(failure) && !/EOF$|connection reset/.test(text)) return undefined;
  const fix = isUnreachable(failure)
    ? "Let the control plane reach its nameservers and the tunnel's address. Without kube-proxy there, give the controller --tunnel-address."
    : "Read the tunnel server's log, with --previous too, and check any load balancer in front of it.";
  return foundEarlier(failure, ...NO_SERVICE, ...NO_SERVER) ?? ['tunnel-unreachable', fix];
}

/** Raven reaches a node in a Gateway through that Gateway's proxy endpoint, and not through the node's own agent. */
function gatewayDown(failure: Failure): Explanation | undefined {
  const { evidence, node, reply } = failure;
  const name = evidence.settings.profile === 'raven' && node.labels[GATEWAY_LABEL];
  // Raven ignores a label that names no Gateway. If we may not list them, the label is all that we have.
  const gateways = orElse(evidence.gateways, undefined);
  const gateway = gateways?.find((each) => each.name === name);
  if (!name || (gateways && !gateway)) return undefined;
  if (reply.kind !== 'status' || reply.status !== 400) {
    const endpoint = listed(gateway?.activeProxyNodes ?? []) || 'the node in status.activeEndpoints';
    const fix = `Check that raven-agent runs on ${endpoint}, the endpoint of Gateway ${name}, and that it can reach both the exposed Gateway and ${node.name}.`;
    return ['gateway-down', fix];
  }
  if (!reply.text.includes('no active endpoints') && gateway?.activeProxyNodes.length !== 0) return undefined;
  const fix = gateway?.proxyNodes.length
    ? `Make ${listed(gateway.proxyNodes)} Ready, with a running raven-agent, and set spec.proxyConfig.Replicas of Gateway ${name} to at least 1.`
    : `Give Gateway ${name} an entry in spec.endpoints with type: proxy and a Ready node, such as ${node.name}.`;
  return ['gateway-down', fix];
}

export function directRoute(failure: Failure): Explanation | undefined {
  const { evidence, node } = failure;
  // A 503 is the tunnel's, and this call should not have reached it.
  if (statusOf(failure) === 503 || statusOf(failure) === 404)
    return ['wrong-kubelet', `${giveOwnAddress(failure)} ${labelAsEdge(failure)}`];
  if (!isUnreachable(failure)) return undefined;
  if (evidence.settings.profile === 'raven' && !node.labelledCloud && !node.controlPlane) {
    if (whyProxyIsOff(evidence)) return ['raven-proxy-off', switchOnProxy(evidence)];
    const found = foundEarlier(failure, ...NO_SERVICE);
    if (found) return found;
  }
  const fix = `Start the kubelet of ${node.name}, and open its port ${node.kubeletPort} to the control plane.`;
  return ['kubelet-unreachable', `${fix} ${labelAsEdge(failure)}`];
}

function giveOwnAddress({ node }: Failure): string {
  return `Start the kubelet of ${node.name} with a --node-ip that no other machine has, and check that /etc/hosts on the control-plane hosts does not name it.`;
}

/** Never a bare command: it would cut off a node that is in the cloud. */
function labelAsEdge({ evidence, node }: Failure): string {
  const { edgeSelector, profile } = evidence.settings;
  if (profile === 'raven' || node.controlPlane) return '';
  if (edgeSelector.text !== `${EDGE_LABEL}=true`)
    return `If it is an edge node, give it labels that match --edge-selector (${edgeSelector.text}).`;
  const label = kubectl(evidence, undefined, 'label', `node/${node.name}`, `${EDGE_LABEL}=true`, '--overwrite');
  return `If it is an edge node, from OpenYurt 1.7 set its label ${POOL_LABEL} to an Edge pool. Before 1.7, run: ${label}`;
}
