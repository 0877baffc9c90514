// What is wrong in Raven's own objects. yurt-manager makes the Service from them, and undoes any edit of it.
import type { V1ConfigMap } from '@kubernetes/client-node';
import { RAVEN_NAMESPACE } from '../../inspect/openyurt/raven.ts';
import { configFacts } from '../../plan/snapshot.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { kubectl } from '../fixes/fixes.ts';
import { listed } from './check.ts';

const SWITCH = 'enable-l7-proxy';

/** Completes a sentence. Undefined where the proxy is on, or the tunnel is not Raven. */
export function whyProxyIsOff(evidence: Evidence): string | undefined {
  const { profile, namespace, tunnelConfig } = evidence.settings;
  if (profile !== 'raven') return undefined;
  const { config } = evidence.state().snapshot;
  if (config?.l7Proxy) return undefined;
  if (config) return `${SWITCH} is not true in ConfigMap ${namespace}/${tunnelConfig}`;
  const other = configElsewhere(evidence)?.metadata?.namespace;
  return other === undefined
    ? `ConfigMap ${namespace}/${tunnelConfig}, which holds ${SWITCH}, does not exist`
    : `ConfigMap ${tunnelConfig} is in namespace ${other}, and not in ${namespace}`;
}

/** One that switches the proxy on, in a namespace where the controller does not look. */
export function configElsewhere({ settings, ravenConfigs }: Evidence): V1ConfigMap | undefined {
  return orElse(ravenConfigs, []).find(
    (config) => config.metadata?.namespace !== settings.namespace && configFacts(config).l7Proxy,
  );
}

export function switchOnProxy(evidence: Evidence): string {
  const { namespace, tunnelConfig } = evidence.settings;
  if (namespace !== RAVEN_NAMESPACE) {
    return `Keep ${tunnelConfig}, with ${SWITCH}: "true", in ${RAVEN_NAMESPACE}, where yurt-manager reads it, and run the controller with --namespace=${RAVEN_NAMESPACE}.`;
  }
  if (evidence.state().snapshot.config) {
    const patch = JSON.stringify({ data: { [SWITCH]: 'true' } });
    return kubectl(evidence, namespace, 'patch', `configmap/${tunnelConfig}`, '--type=merge', '-p', patch);
  }
  const data = Object.entries({ ...configElsewhere(evidence)?.data, [SWITCH]: 'true' });
  const switches = data.filter(([, value]) => /^(true|false)$/i.test(value));
  const literals = switches.map(([key, value]) => `--from-literal=${key}=${value}`);
  return kubectl(evidence, namespace, 'create', 'configmap', tunnelConfig, ...literals);
}

/** Has yurt-manager make the Service, with this port. */
export function exposeGateway(evidence: Evidence, port: number): string {
  const gateways = orElse(evidence.gateways, []);
  const exposed = gateways.filter((gateway) => gateway.exposed);
  const [first] = exposed;
  if (!first) {
    const cloudNodes = orElse(() => evidence.state().allNodes, []).filter((node) => node.labelledCloud);
    const inCloud = gateways.filter(({ proxyNodes }) => cloudNodes.some(({ name }) => proxyNodes.includes(name)));
    const which = inCloud[0]
      ? `Gateway ${inCloud[0].name}`
      : 'a Gateway in the cloud a proxy endpoint in spec.endpoints, and';
    return `Give ${which} spec.exposeType (PublicIP or LoadBalancer), with ${port} in spec.proxyConfig.proxyHTTPSPort. yurt-manager then makes the Service.`;
  }
  const complete = exposed.filter(({ httpsPorts }) => httpsPorts.includes(String(port))).map(({ name }) => name);
  if (complete.length > 0) {
    return `Gateway ${listed(complete)} has spec.exposeType, and ${port} in spec.proxyConfig.proxyHTTPSPort. See that yurt-manager runs, and read its log.`;
  }
  const patch = JSON.stringify({ spec: { proxyConfig: { proxyHTTPSPort: [...first.httpsPorts, port].join() } } });
  // In full, since the Gateway API has a kind of the same name.
  return kubectl(evidence, undefined, 'patch', `gateways.raven.openyurt.io/${first.name}`, '--type=merge', '-p', patch);
}
