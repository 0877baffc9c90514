// Edits of Raven's own objects. yurt-manager makes the Service from them, and undoes any edit of that.
import { RAVEN_NAMESPACE } from '../../inspect/openyurt/raven.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { configElsewhere, PROXY_SWITCH } from '../evidence/tunnel.ts';
import { kubectl } from './fixes.ts';

export function switchOnProxy(evidence: Evidence): string {
  const { namespace, tunnelConfig } = evidence.settings;
  if (namespace !== RAVEN_NAMESPACE) return useRavensNamespace(evidence);
  if (evidence.state().snapshot.config) {
    const patch = JSON.stringify({ data: { [PROXY_SWITCH]: 'true' } });
    return kubectl(evidence, namespace, 'patch', `configmap/${tunnelConfig}`, '--type=merge', '-p', patch);
  }
  const literals = Object.entries({ ...configElsewhere(evidence)?.data, [PROXY_SWITCH]: 'true' })
    .filter(([, value]) => /^(true|false)$/i.test(value))
    .map(([key, value]) => `--from-literal=${key}=${value}`);
  return kubectl(evidence, namespace, 'create', 'configmap', tunnelConfig, ...literals);
}

/** Has yurt-manager make the Service, with this port. */
export function exposeGateway(evidence: Evidence, port: number): string {
  if (evidence.settings.namespace !== RAVEN_NAMESPACE) return useRavensNamespace(evidence);
  const exposed = orElse(evidence.gateways, []).filter((gateway) => gateway.exposed);
  const [first] = exposed;
  if (!first)
    return `Give the Gateway in the cloud a proxy endpoint, spec.exposeType (PublicIP or LoadBalancer), and ${port} in spec.proxyConfig.proxyHTTPSPort.`;
  if (exposed.some(({ httpsPorts }) => httpsPorts.includes(String(port))))
    return `An exposed Gateway has port ${port} already. Check that yurt-manager runs, and read its log.`;
  const patch = JSON.stringify({ spec: { proxyConfig: { proxyHTTPSPort: [...first.httpsPorts, port].join() } } });
  // In full, since the Gateway API has a kind of the same name.
  return kubectl(evidence, undefined, 'patch', `gateways.raven.openyurt.io/${first.name}`, '--type=merge', '-p', patch);
}

function useRavensNamespace({ settings }: Evidence): string {
  return `Keep ${settings.tunnelConfig} in ${RAVEN_NAMESPACE}, where yurt-manager reads it, and run the controller with --namespace=${RAVEN_NAMESPACE}.`;
}
