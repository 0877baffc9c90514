import { quote } from '../../lib/text.ts';
import type { Problem } from '../problems.ts';
import { PROFILES } from '../profiles.ts';
import type { PlanSettings } from '../settings.ts';
import { type ConfigFacts, EDGE_LABEL, type NodeFacts, type ServiceFacts, type Snapshot } from '../snapshot.ts';

/** Each address is a line for every tunnelled node, and a Service's status can list thousands. */
export const MAX_TUNNEL_ADDRESSES = 16;

export interface Tunnel {
  /** Empty where there is no usable address. */
  readonly addresses: readonly string[];
  readonly carries: (node: NodeFacts) => boolean;
  /** Why it carries the node, or does not. */
  readonly why: (node: NodeFacts) => string;
  readonly problems: readonly Problem[];
}

/** Where the tunnel is, and which nodes are reached through it. */
export function findTunnel({ nodes, service, config }: Snapshot, settings: PlanSettings): Tunnel {
  const addresses = tunnelAddresses(service, settings);
  const missing = (consequence: string): Problem[] =>
    addresses.length > 0 ? [] : [noAddress(service, settings, consequence)];

  if (PROFILES[settings.profile].tunnelsBy === 'selector') {
    const problems = missing('Edge nodes keep their published records, and new ones wait');
    // A selector that matches no node is a typo, and must not take the whole fleet off the tunnel.
    const missed = !nodes.some((node) => node.edge) && nodes.some((node) => node.edgeWorker);
    const carries = (node: NodeFacts): boolean => (missed ? node.edgeWorker === true : node.edge);
    const labels = missed ? `${EDGE_LABEL}=true` : settings.edgeSelector.text;
    const why = (node: NodeFacts): string => whyByLabels(carries(node), labels);
    return { addresses, carries, why, problems: [...problems, ...mistypedSelector(nodes, settings)] };
  }
  const enabled = config?.l7Proxy === true;
  const problems = enabled ? missing('Until then, nodes resolve to their own addresses') : badSwitch(config, settings);
  const state = enabled ? (addresses.length > 0 ? 'is on' : 'has no address') : 'is off';
  return { addresses, carries: () => enabled && addresses.length > 0, why: () => `Raven's proxy ${state}`, problems };
}

function whyByLabels(matches: boolean, selector: string): string {
  if (/^[\w./-]+=[\w.-]+$/.test(selector)) return `it ${matches ? 'has' : 'does not have'} the label ${selector}`;
  return `its labels ${matches ? 'match' : 'do not match'} ${selector}`;
}

function tunnelAddresses(service: ServiceFacts | undefined, { tunnelAddress }: PlanSettings): readonly string[] {
  if (typeof tunnelAddress !== 'string') return tunnelAddress;
  const addresses = tunnelAddress === 'cluster-ip' ? service?.clusterAddresses : service?.loadBalancerAddresses;
  return addresses?.slice(0, MAX_TUNNEL_ADDRESSES) ?? [];
}

function mistypedSelector(nodes: readonly NodeFacts[], { edgeSelector }: PlanSettings): Problem[] {
  const correct = 'Correct --edge-selector (controller.edgeSelector in the chart), or leave it out.';
  const blame = (fault: string, fix = correct): Problem[] => {
    const cause = `--edge-selector ${quote(edgeSelector.text)} ${fault}.`;
    return [{ reason: 'edge_selector_unmatched', subject: edgeSelector.text, cause, fix }];
  };
  if (nodes.some((node) => node.controlPlane && !node.edgeWorker) && nodes.every((node) => node.edge)) {
    const fix = `${correct} If it is right, label the cloud nodes so that it does not match them.`;
    return blame('matches every node, so even the control plane resolves to the tunnel', fix);
  }
  if (!nodes.some((node) => node.edgeWorker) || nodes.some((node) => node.edgeWorker && node.edge)) return [];
  return nodes.some((node) => node.edge)
    ? blame(`matches none of the nodes with ${EDGE_LABEL}=true, so they resolve to their own addresses`)
    : blame(`matches no node. The nodes with ${EDGE_LABEL}=true stay on the tunnel`);
}

function badSwitch(config: ConfigFacts | undefined, { namespace, tunnelConfig }: PlanSettings): Problem[] {
  if (config?.badL7Proxy === undefined) return [];
  const subject = `${namespace}/${tunnelConfig}`;
  const cause = `enable-l7-proxy is ${quote(config.badL7Proxy)} in ConfigMap ${subject}. Raven reads that as off, so nodes resolve to their own addresses.`;
  return [{ reason: 'bad_tunnel_config', subject, cause, fix: 'Write true or false, with nothing around it.' }];
}

function noAddress(service: ServiceFacts | undefined, settings: PlanSettings, consequence: string): Problem {
  const subject = `${settings.namespace}/${settings.tunnelService}`;
  const [fault, fix] = faultAndFix(service, settings);
  const cause = `No tunnel address: Service ${subject} ${fault}. ${consequence}.`;
  return { reason: 'no_tunnel_address', subject, cause, fix: `${fix}, or give --tunnel-address an IP.` };
}

function faultAndFix(service: ServiceFacts | undefined, settings: PlanSettings): [string, string] {
  if (!service) return ['does not exist', 'Create the Service, correct --tunnel-service'];
  if (settings.tunnelAddress === 'load-balancer') {
    return service.type === 'LoadBalancer'
      ? ['has no load-balancer IP yet', 'Wait for the IP']
      : ['is not a LoadBalancer', "Change the Service's type to LoadBalancer, on a load balancer that is not public"];
  }
  return [
    `is ${service.type === 'ExternalName' ? 'an ExternalName' : 'headless'}`,
    'Create the Service again with type ClusterIP and no clusterIP field',
  ];
}
