// What the evidence says of the tunnel, for several checks and fixes.
import type { V1ConfigMap } from '@kubernetes/client-node';
import { findTunnelServer, type TunnelServer } from '../../inspect/openyurt/tunnel-server.ts';
import { configFacts } from '../../plan/snapshot.ts';
import { SOURCES } from '../../sources/table.ts';
import { type Evidence, orElse } from './evidence.ts';

export const PROXY_SWITCH = 'enable-l7-proxy';

export function serviceSubject({ settings }: Evidence): string {
  return `service/${settings.tunnelService}`;
}

export function serviceTitle({ settings }: Evidence): string {
  return `Service ${settings.namespace}/${settings.tunnelService}`;
}

export function tunnelServerOf({ settings, workloads }: Evidence): TunnelServer | undefined {
  return settings.profile === 'raven' ? undefined : findTunnelServer(orElse(workloads, []));
}

export function whyNoServiceIsNeeded(evidence: Evidence): string | undefined {
  const isNeeded = (): boolean =>
    SOURCES.service.forRecords(evidence.settings) || evidence.tunnelService() !== undefined;
  return (
    whyProxyIsOff(evidence) ?? (isNeeded() ? undefined : 'There is no tunnel Service, and --tunnel-address needs none.')
  );
}

/** Undefined where Raven's proxy is on, or the tunnel is not Raven. */
export function whyProxyIsOff(evidence: Evidence): string | undefined {
  const { profile, namespace, tunnelConfig } = evidence.settings;
  if (profile !== 'raven' || evidence.state().snapshot.config?.l7Proxy) return undefined;
  const other = configElsewhere(evidence)?.metadata?.namespace;
  const hint = other === undefined ? '' : ` The one in namespace ${other} is not read.`;
  return `No ConfigMap ${namespace}/${tunnelConfig} sets ${PROXY_SWITCH} to true.${hint}`;
}

/** One that switches the proxy on, in a namespace where the controller does not look. */
export function configElsewhere({ settings, ravenConfigs }: Evidence): V1ConfigMap | undefined {
  const isOn = orElse(ravenConfigs, []).filter((config) => configFacts(config).l7Proxy);
  return isOn.find(({ metadata }) => metadata?.namespace !== settings.namespace);
}
