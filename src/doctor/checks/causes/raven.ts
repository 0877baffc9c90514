// Raven reaches a node in a Gateway through that Gateway's proxy endpoint, and not through the node's own agent.
import { GATEWAY_LABEL, type GatewayFacts } from '../../../inspect/openyurt/raven.ts';
import { orElse } from '../../evidence/evidence.ts';
import { listed } from '../check.ts';
import { exposeGateway, switchOnProxy, whyProxyIsOff } from '../raven.ts';
import { type Cause, type Failure, howUnreachable, httpStatus, isTimeout, isUnreachable } from './failure.ts';

export const RAVEN_CAUSES: readonly Cause[] = [
  {
    reply: isUnreachable,
    route: 'direct',
    when: (failure) => mayNeedProxy(failure) && whyProxyIsOff(failure.evidence) !== undefined,
    says: (failure) =>
      `${howUnreachable(failure)} at its own address, which is dialled because ${whyProxyIsOff(failure.evidence)}`,
    fix: ({ evidence }) => switchOnProxy(evidence),
  },
  {
    reply: isUnreachable,
    route: 'direct',
    when: (failure) => mayNeedProxy(failure) && failure.evidence.state().tunnel.addresses.length === 0,
    says: (failure) =>
      `${howUnreachable(failure)} at its own address, which is dialled because Raven's Service has none`,
    fix: ({ evidence, node }) => exposeGateway(evidence, node.kubeletPort),
  },
  {
    reply: httpStatus(400),
    route: 'tunnel',
    when: (failure) =>
      isInGateway(failure) &&
      (httpStatus(400, /no active endpoints/)(failure.reply) || gatewayOf(failure)?.activeProxyNodes.length === 0),
    says: (failure) => `its Gateway ${gatewayName(failure)} has no active proxy endpoint`,
    fix(failure): string {
      const offered = gatewayOf(failure)?.proxyNodes ?? [];
      const title = `Gateway ${gatewayName(failure)}`;
      return offered.length > 0
        ? `Make ${listed(offered)} Ready, with a running raven-agent, and set spec.proxyConfig.Replicas of ${title} to at least 1.`
        : `Give ${title} an entry in spec.endpoints with type: proxy and a Ready node, such as nodeName: ${failure.node.name}.`;
    },
  },
  {
    reply: (reply) => httpStatus(503)(reply) || isTimeout(reply),
    route: 'tunnel',
    when: (failure) => isInGateway(failure) && (httpStatus(503)(failure.reply) || failure.works.tunnel),
    says: (failure) =>
      `the proxy endpoint of its Gateway ${gatewayName(failure)} is not connected, or cannot reach the kubelet`,
    fix(failure): string {
      const { node } = failure;
      const endpoint = listed(gatewayOf(failure)?.activeProxyNodes ?? []) || 'the node in status.activeEndpoints';
      return (
        `See that raven-agent runs on ${endpoint}, the endpoint of Gateway ${gatewayName(failure)}, and that it can ` +
        `reach both the exposed Gateway and port ${node.kubeletPort} of ${node.name}.`
      );
    },
  },
];

/** A node in the cloud can be reached without it. */
function mayNeedProxy({ evidence, node }: Failure): boolean {
  return evidence.settings.profile === 'raven' && !node.labelledCloud && !node.controlPlane;
}

function gatewayName({ node }: Failure): string | undefined {
  return node.labels[GATEWAY_LABEL] || undefined;
}

function gatewayOf(failure: Failure): GatewayFacts | undefined {
  return orElse(failure.evidence.gateways, []).find(({ name }) => name === gatewayName(failure));
}

/** Raven ignores a label that names no Gateway. If we may not list them, the label is all that we have. */
function isInGateway(failure: Failure): boolean {
  const { settings, gateways } = failure.evidence;
  const name = gatewayName(failure);
  if (settings.profile !== 'raven' || name === undefined) return false;
  return orElse(() => gateways().some((gateway) => gateway.name === name), true);
}
