import { configFacts, serviceFacts } from '../../../plan/snapshot.ts';
import { findTunnel, type Tunnel } from '../../../plan/tunnel.ts';
import { SOURCES } from '../../../sources/table.ts';
import { findYurt, KUBELET_PORT } from '../../../topology/openyurt.ts';
import { objectOf } from '../../../topology/programs.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { type Check, type Finding, fail } from './check.ts';
import { jsonPatch, kubectl } from './fixes.ts';
import { whyTunnelIsOff } from './shared.ts';

export const tunnelService: Check = {
  id: 'tunnel-service',
  skipReason: whyNoServiceIsNeeded,
  probes: [missing, noAddress, noKubeletPort],
  passed: (evidence) => `${title(evidence)} takes port ${KUBELET_PORT}, at ${tunnelOf(evidence).addresses.join(', ')}.`,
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
  const server = findYurt('server', orElse(evidence.workloads, []));
  if (!server) return fail(message, 'Install yurt-tunnel-server, correct --tunnel-service, or set --tunnel-address.');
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

function noAddress(evidence: Evidence): Finding[] {
  return evidence.tunnelService() ? tunnelOf(evidence).problems.map(({ cause, fix }) => fail(cause, fix)) : [];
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
function tunnelOf({ tunnelService: read, settings }: Evidence): Tunnel {
  const service = read();
  const config = configFacts({ data: { 'enable-l7-proxy': 'true' } });
  return findTunnel({ nodes: [], service: service && serviceFacts(service), config, output: undefined }, settings);
}

function title({ settings }: Evidence): string {
  return `Service ${settings.namespace}/${settings.tunnelService}`;
}
