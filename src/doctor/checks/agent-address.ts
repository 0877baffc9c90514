import { BlockList, isIPv6 } from 'node:net';
import type { V1Service } from '@kubernetes/client-node';
import { findYurt } from '../../inspect/openyurt/openyurt.ts';
import { flagValue } from '../../inspect/pods/command-line.ts';
import { validAddresses } from '../../lib/addresses.ts';
import { quote } from '../../lib/text.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { type Check, type Finding, warn } from './check.ts';

const AGENT_SERVICE = 'x-tunnel-server-svc';
const AGENT_PORT_NAME = 'tcp';
const ADDRESS_ANNOTATION = 'x-tunnel-server-external-addr';
const ADDRESS_FLAG = 'tunnelserver-addr';
/** The one in OpenYurt's own manifests. */
const USUAL_NODE_PORT = 31008;

const PRIVATE = new BlockList();
const PRIVATE_V4 = ['10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12', '192.168.0.0/16'];
for (const range of [...PRIVATE_V4, '::1/128', 'fc00::/7', 'fe80::/10']) {
  const [address = '', bits] = range.split('/');
  PRIVATE.addSubnet(address, Number(bits), familyOf(address));
}

interface Dialled {
  readonly address: string;
  readonly port: number;
  readonly source: string;
  readonly reachable: boolean;
}

export const agentAddress: Check = {
  id: 'agent-address',
  subject: () => `service/${AGENT_SERVICE}`,
  skipReason(evidence): string | undefined {
    if (evidence.settings.profile === 'raven') return "Raven's agents take their addresses from its Gateways.";
    if (findYurt('agent', evidence.workloads()) || agentService(evidence)) return undefined;
    return `There is no tunnel agent, and no Service ${evidence.settings.namespace}/${AGENT_SERVICE} for one to dial.`;
  },
  probes: [unreachable],
  passed(evidence): string {
    const dialled = givenAddress(evidence) === undefined ? derivedAddress(evidence) : undefined;
    return dialled
      ? `${describe(dialled)}.`
      : `Tunnel agents dial ${quote(givenAddress(evidence) ?? '')}, from --${ADDRESS_FLAG}.`;
  },
};

function unreachable(evidence: Evidence): Finding | undefined {
  if (givenAddress(evidence) !== undefined) return undefined;
  const dialled = derivedAddress(evidence);
  if (dialled?.reachable) return undefined;

  const cloudNodes = orElse(() => evidence.state().allNodes, []).filter((node) => node.labelledCloud);
  const host = cloudNodes.flatMap((node) => node.externalAddresses).find(isPublic) ?? 'PUBLIC_IP';
  const port =
    agentService(evidence)?.spec?.ports?.find(({ name }) => name === AGENT_PORT_NAME)?.nodePort ?? USUAL_NODE_PORT;
  return warn(
    dialled
      ? `${describe(dialled)}, which an isolated edge network cannot reach.`
      : `Tunnel agents find no address to dial in Service ${evidence.settings.namespace}/${AGENT_SERVICE}.`,
    `Start the agents with --${ADDRESS_FLAG}=${withPort(host, port)}, write nodePort: ${port} for the port ` +
      `${AGENT_PORT_NAME} in the manifest of Service ${AGENT_SERVICE}, and add ${host} to the tunnel server's --cert-ips.`,
  );
}

function givenAddress(evidence: Evidence): string | undefined {
  const agent = findYurt('agent', evidence.workloads());
  return agent && flagValue(agent.container, ADDRESS_FLAG);
}

/** An agent takes the first IP that the Service's type offers, and else the ClusterIP. It never takes a host name. */
function derivedAddress(evidence: Evidence): Dialled | undefined {
  const service = agentService(evidence);
  const entry = service?.spec?.ports?.find(({ name }) => name === AGENT_PORT_NAME);
  if (!service || !entry) return undefined;
  const { type, clusterAddresses, loadBalancerAddresses } = serviceFacts(service);
  const first = ([address]: readonly string[], source: string, port = entry.port): Dialled | undefined =>
    address === undefined ? undefined : { address, port, source, reachable: isPublic(address) };

  if (type === 'NodePort') {
    const node = evidence.state().allNodes.find((each) => each.labelledCloud && each.internalAddresses.length > 0);
    return node && first(node.internalAddresses, `the InternalIP of ${node.name}`, entry.nodePort);
  }
  if (type === 'LoadBalancer' && !service.status?.loadBalancer?.ingress?.length) return undefined;
  const annotated = service.metadata?.annotations?.[ADDRESS_ANNOTATION]?.replace(/^\[?(.*?)\]?:\d+$/, '$1');
  const offered =
    type === 'LoadBalancer'
      ? first(loadBalancerAddresses, "the load balancer's address")
      : first(validAddresses([annotated]), `from the annotation ${ADDRESS_ANNOTATION}`);
  const clusterIp = first(clusterAddresses, 'a ClusterIP');
  return offered ?? (clusterIp && { ...clusterIp, reachable: false });
}

function agentService({ services }: Evidence): V1Service | undefined {
  return services().find(({ metadata }) => metadata?.name === AGENT_SERVICE);
}

function describe({ address, port, source }: Dialled): string {
  return `Tunnel agents dial ${withPort(address, port)}, ${source}`;
}

function withPort(address: string, port: number): string {
  return `${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

function isPublic(address: string): boolean {
  return !PRIVATE.check(address, familyOf(address));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIPv6(address) ? 'ipv6' : 'ipv4';
}
