import type { V1ServicePort } from '@kubernetes/client-node';
import { detectProfile, KUBELET_PORT, READ_ONLY_PORT } from '../../inspect/openyurt/openyurt.ts';
import { RAVEN_NAMESPACE } from '../../inspect/openyurt/raven.ts';
import { targetOf } from '../../inspect/openyurt/tunnel-server.ts';
import { objectOf, titleOf } from '../../inspect/pods/programs.ts';
import { groupBy } from '../../lib/collections.ts';
import { PROFILES } from '../../plan/profiles.ts';
import { findTunnel, type Tunnel } from '../../plan/records/tunnel.ts';
import { configFacts, serviceFacts } from '../../plan/snapshot.ts';
import { SOURCES } from '../../sources/table.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { jsonPatch, kubectl } from '../fixes/fixes.ts';
import { about, type Check, type Finding, fail, listed, warn } from './check.ts';
import { configElsewhere, exposeGateway, switchOnProxy, whyProxyIsOff } from './raven.ts';
import { serviceSubject, tunnelServerOf, whyTunnelIsOff } from './shared.ts';

export const tunnelService: Check = {
  id: 'tunnel-service',
  subject: serviceSubject,
  skipReason: (evidence) => (misplacedConfig(evidence) ? undefined : whyNoServiceIsNeeded(evidence)),
  probes: [(evidence) => misplacedConfig(evidence) ?? missing(evidence), noAddress, missingPorts, wrongTargets],
  passed: (evidence) => `${title(evidence)} takes port ${KUBELET_PORT}, at ${tunnelOf(evidence).addresses.join(', ')}.`,
};

export function whyNoServiceIsNeeded(evidence: Evidence): string | undefined {
  const off = whyTunnelIsOff(evidence);
  if (off !== undefined) return off;
  if (SOURCES.service.forRecords(evidence.settings) || evidence.tunnelService()) return undefined;
  return 'There is no tunnel Service, and --tunnel-address needs none.';
}

/** A switch that is off may be meant. One that is on where nobody reads it is not. */
function misplacedConfig(evidence: Evidence): Finding | undefined {
  const { profile, tunnelConfig } = evidence.settings;
  if (profile !== 'raven' || evidence.state().snapshot.config || !configElsewhere(evidence)) return undefined;
  const finding = fail(`No node is tunnelled: ${whyProxyIsOff(evidence)}.`, switchOnProxy(evidence));
  return about(`configmap/${tunnelConfig}`, finding);
}

function missing(evidence: Evidence): Finding | undefined {
  if (evidence.tunnelService()) return undefined;
  const { settings } = evidence;
  const message = `${title(evidence)} does not exist.`;
  const running = detectProfile(orElse(evidence.workloads, []), orElse(evidence.services, []), false);
  if (running !== undefined && running !== settings.profile) {
    return fail(
      `${message} The profile is ${settings.profile}, but the cluster runs ${running}.`,
      `Use --profile=${running}, which is controller.profile in the chart. Its records go to ConfigMap ${PROFILES[running].recordsConfigmap}.`,
    );
  }
  if (settings.profile === 'raven') {
    const inPlace = settings.namespace === RAVEN_NAMESPACE;
    return fail(message, inPlace ? exposeGateway(evidence, KUBELET_PORT) : switchOnProxy(evidence));
  }
  const server = tunnelServerOf(evidence);
  if (!server) return fail(message, 'Install yurt-tunnel-server, correct --tunnel-service, or set --tunnel-address.');
  const ports = [
    { name: 'https', port: KUBELET_PORT, targetPort: server.securePort ?? settings.securePort },
    { name: 'http', port: READ_ONLY_PORT, targetPort: server.insecurePort ?? settings.insecurePort },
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

function missingPorts(evidence: Evidence): Finding[] {
  if (!evidence.tunnelService()) return [];
  return [...kubeletPorts(evidence)]
    .filter(([port]) => !hasPort(evidence, port))
    .map(([port, nodes]) => {
      const forNodes = port === KUBELET_PORT ? '' : ` for ${listed(nodes)}`;
      const message = `${title(evidence)} has no TCP port ${port}, which kube-apiserver dials${forNodes}.`;
      return fail(message, addKubeletPort(evidence, port));
    });
}

function wrongTargets(evidence: Evidence): Finding[] {
  const server = tunnelServerOf(evidence);
  if (!server) return [];
  const secure = kubeletPorts(evidence);
  const { namespace, tunnelService: name } = evidence.settings;
  const wrong = portsOf(evidence).flatMap((entry, index) => {
    const readOnly = entry.port === READ_ONLY_PORT ? server.insecurePort : undefined;
    const wanted = secure.has(entry.port) ? server.securePort : readOnly;
    if (!isTcp(entry) || wanted === undefined || targetOf(entry, server.container) === wanted) return [];
    return [{ port: entry.port, target: entry.targetPort, wanted, path: `/spec/ports/${index}` }];
  });
  const operations = wrong.flatMap(({ port, wanted, path }) => [
    { op: 'test', path: `${path}/port`, value: port },
    { op: 'add', path: `${path}/targetPort`, value: wanted },
  ]);
  return wrong.map(({ port, target, wanted }) =>
    (secure.has(port) ? fail : warn)(
      `${title(evidence)} sends port ${port} to ${target}, but ${titleOf(server.workload)} serves ${secure.has(port) ? 'HTTPS' : 'HTTP'} on ${wanted}.`,
      jsonPatch(evidence, namespace, `service/${name}`, operations),
    ),
  );
}

export function hasPort(evidence: Evidence, port: number): boolean {
  return portsOf(evidence).some((entry) => entry.port === port && isTcp(entry));
}

export function addKubeletPort(evidence: Evidence, port: number): string {
  const { namespace, tunnelService: service, securePort, profile } = evidence.settings;
  if (profile === 'raven') return exposeGateway(evidence, port);
  const ports = portsOf(evidence);
  const name = port === KUBELET_PORT && !ports.some((entry) => entry.name === 'https') ? 'https' : `kubelet-${port}`;
  // A Service with several ports must name them all.
  const naming =
    ports.length === 1 && !ports[0]?.name ? [{ op: 'add', path: '/spec/ports/0/name', value: 'first' }] : [];
  const value = { name, port, targetPort: tunnelServerOf(evidence)?.securePort ?? securePort };
  return jsonPatch(evidence, namespace, `service/${service}`, [...naming, { op: 'add', path: '/spec/ports/-', value }]);
}

/** The tunnelled nodes on each port. The usual port needs no right to the nodes. */
function kubeletPorts({ state }: Evidence): Map<number, string[]> {
  const tunnelled = orElse(() => state().nodes.filter(state().tunnel.carries), []);
  const groups = [...groupBy(tunnelled, (node) => node.kubeletPort)];
  return new Map([
    [KUBELET_PORT, []],
    ...groups.map(([port, nodes]) => [port, nodes.map(({ name }) => name)] as [number, string[]]),
  ]);
}

function portsOf({ tunnelService: read }: Evidence): readonly V1ServicePort[] {
  return read()?.spec?.ports ?? [];
}

function isTcp({ protocol }: V1ServicePort): boolean {
  return protocol === 'TCP';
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
