import { serviceFacts } from '../../../plan/snapshot.ts';
import { findTunnel, type Tunnel } from '../../../plan/tunnel.ts';
import { SOURCES } from '../../../sources/table.ts';
import { objectOf } from '../../../topology/programs.ts';
import { type Check, type Finding, fail } from '../check.ts';
import { type Evidence, orElse } from '../evidence.ts';
import { jsonPatch, kubectl } from '../fixes.ts';
import { KUBELET_PORT, tunnelServer, whyTunnelIsOff } from '../model/openyurt.ts';

const OR_FLAG = 'or give the controller --tunnel-address with an IP';

export const tunnelService: Check = {
  id: 'tunnel-service',
  moot: whyNoServiceIsNeeded,
  probes: [missing, noAddress, noKubeletPort],
  passed: (evidence) => `${title(evidence)} takes port ${KUBELET_PORT}, at ${addressesOf(evidence).join(', ')}.`,
};

export function whyNoServiceIsNeeded(evidence: Evidence): string | undefined {
  const off = whyTunnelIsOff(evidence);
  if (off !== undefined) return off;
  if (SOURCES.service.forRecords(evidence.settings) || evidence.tunnelService()) return undefined;
  return 'There is no tunnel Service, and --tunnel-address needs none.';
}

function missing(evidence: Evidence): Finding | undefined {
  if (evidence.tunnelService()) return undefined;
  const { settings } = evidence;
  const message = `${title(evidence)} does not exist.`;
  if (settings.profile === 'raven')
    return fail(message, 'Create a Raven Gateway with a proxy endpoint: yurt-manager then makes the Service.');
  const server = orElse(() => tunnelServer(evidence), undefined);
  if (!server) return fail(message, `Install yurt-tunnel-server, correct --tunnel-service, ${OR_FLAG}.`);
  const ports = [
    { name: 'https', port: KUBELET_PORT, targetPort: settings.securePort },
    { name: 'http', port: 10255, targetPort: settings.insecurePort },
  ];
  const flags = [
    `--name=${settings.tunnelService}`,
    `--port=${KUBELET_PORT}`,
    `--overrides=${JSON.stringify({ spec: { ports } })}`,
  ];
  return fail(message, kubectl(evidence, settings.namespace, 'expose', objectOf(server.workload), ...flags));
}

function noAddress(evidence: Evidence): Finding | undefined {
  const type = evidence.tunnelService()?.spec?.type;
  if (type === undefined || addressesOf(evidence).length > 0) return undefined;
  const { namespace, tunnelService: name, tunnelAddress } = evidence.settings;
  if (tunnelAddress === 'cluster-ip') {
    return fail(
      `${title(evidence)} has no ClusterIP: it is ${type === 'ExternalName' ? 'an ExternalName' : 'headless'}.`,
      `Delete the Service and create it again with type ClusterIP and no clusterIP field, ${OR_FLAG}.`,
    );
  }
  if (type === 'LoadBalancer') {
    return fail(`${title(evidence)} has no load-balancer IP.`, `Have the load balancer give it an IP, ${OR_FLAG}.`);
  }
  return fail(
    `${title(evidence)} is no LoadBalancer, which --tunnel-address=load-balancer needs.`,
    `Set the type of Service ${namespace}/${name} to LoadBalancer, on a load balancer that is not public, ${OR_FLAG}.`,
  );
}

function noKubeletPort(evidence: Evidence): Finding | undefined {
  const service = evidence.tunnelService();
  const ports = service?.spec?.ports ?? [];
  if (!service || ports.some(({ port, protocol }) => port === KUBELET_PORT && protocol === 'TCP')) return undefined;
  const { namespace, tunnelService: name, securePort } = evidence.settings;
  const portName = ports.some((port) => port.name === 'https') ? 'kubelet' : 'https';
  // A Service with several ports must name them all.
  const naming =
    ports.length === 1 && !ports[0]?.name ? [{ op: 'add', path: '/spec/ports/0/name', value: 'first' }] : [];
  const adding = {
    op: 'add',
    path: '/spec/ports/-',
    value: { name: portName, port: KUBELET_PORT, targetPort: securePort },
  };
  return fail(
    `${title(evidence)} has no TCP port ${KUBELET_PORT}, which kube-apiserver dials.`,
    jsonPatch(evidence, namespace, `service/${name}`, [...naming, adding]),
  );
}

/** From the Service alone, so that this check needs no right to the nodes. */
function addressesOf({ tunnelService: seen, settings }: Evidence): Tunnel['addresses'] {
  const service = seen();
  return findTunnel(
    { nodes: [], service: service && serviceFacts(service), config: undefined, output: undefined },
    settings,
  ).addresses;
}

function title({ settings }: Evidence): string {
  return `Service ${settings.namespace}/${settings.tunnelService}`;
}
