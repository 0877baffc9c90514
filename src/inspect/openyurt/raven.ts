// Raven's Gateways, and what yurt-manager and the proxy make of them.
import type { Gateway } from '../../kube/resources.ts';
import { splitList } from '../../lib/text.ts';

export const GATEWAY_LABEL = 'raven.openyurt.io/gateway';
/** yurt-manager reads `raven-cfg`, and makes the Service, only here. */
export const RAVEN_NAMESPACE = 'kube-system';

export interface GatewayFacts {
  readonly name: string;
  /** yurt-manager makes the internal Service from the exposed Gateways. */
  readonly exposed: boolean;
  readonly httpsPorts: readonly string[];
  /** The nodes that the spec offers as proxy endpoints, and those of them that yurt-manager has elected. */
  readonly proxyNodes: readonly string[];
  readonly activeProxyNodes: readonly string[];
}

export function gatewayFacts({ metadata, spec, status }: Gateway): GatewayFacts {
  const proxyNodes = (endpoints: NonNullable<Gateway['spec']>['endpoints']): string[] =>
    (endpoints ?? []).flatMap(({ type, nodeName }) => (type === 'proxy' && nodeName ? [nodeName] : []));
  return {
    name: metadata?.name ?? '',
    exposed: spec?.exposeType === 'PublicIP' || spec?.exposeType === 'LoadBalancer',
    httpsPorts: splitList(spec?.proxyConfig?.proxyHTTPSPort ?? ''),
    proxyNodes: proxyNodes(spec?.endpoints),
    activeProxyNodes: proxyNodes(status?.activeEndpoints),
  };
}
