import type { V1ServicePort } from '@kubernetes/client-node';
import { detectProfile, KUBELET_PORT, READ_ONLY_PORT } from '../../../inspect/openyurt/openyurt.ts';
import { targetOf } from '../../../inspect/openyurt/tunnel-server.ts';
import { titleOf } from '../../../inspect/pods/programs.ts';
import { groupBy } from '../../../lib/collections.ts';
import { findTunnel, type Tunnel } from '../../../plan/records/tunnel.ts';
import { configFacts, serviceFacts } from '../../../plan/snapshot.ts';
import { type Evidence, orElse } from '../../evidence/evidence.ts';
import {
  configElsewhere,
  PROXY_SWITCH,
  serviceSubject,
  serviceTitle,
  tunnelServerOf,
  whyNoServiceIsNeeded,
  whyProxyIsOff,
} from '../../evidence/tunnel.ts';
import { switchOnProxy } from '../../fixes/raven.ts';
import { addKubeletPort, createService, editPort, patchService } from '../../fixes/tunnel-service.ts';
import { about, type Check, type Found, fail, listed, warn } from '../check.ts';

export const tunnelService: Check = {
  id: 'tunnel-service',
  subject: serviceSubject,
  skipReason: (evidence) => (misplacedConfig(evidence) ? undefined : whyNoServiceIsNeeded(evidence)),
  probes: [
    (evidence) =>
      misplacedConfig(evidence) ??
      missing(evidence) ??
      [noAddress, missingPorts, wrongTargets].flatMap((probe) => probe(evidence)),
  ],
  passed: (evidence) =>
    `${serviceTitle(evidence)} has port ${KUBELET_PORT}, at ${listed(tunnelOf(evidence).addresses)}.`,
};

/** A switch that is off may be meant. One that is on where nobody reads it is not. */
function misplacedConfig(evidence: Evidence): Found {
  if (!configElsewhere(evidence) || evidence.state().snapshot.config) return undefined;
  const finding = fail('raven-proxy-off', whyProxyIsOff(evidence) ?? '', switchOnProxy(evidence));
  return about(`configmap/${evidence.settings.tunnelConfig}`, finding);
}

function missing(evidence: Evidence): Found {
  if (evidence.tunnelService()) return undefined;
  const { profile } = evidence.settings;
  const message = `There is no ${serviceTitle(evidence)}.`;
  const running = detectProfile(orElse(evidence.workloads, []), orElse(evidence.services, []), false) ?? profile;
  if (running === profile) return fail('tunnel-service-missing', message, createService(evidence));
  const fix = `Use --profile=${running}, which is controller.profile in the chart.`;
  return fail('wrong-profile', `${message} The profile is ${profile}, but the cluster runs ${running}.`, fix);
}

function noAddress(evidence: Evidence): Found[] {
  return tunnelOf(evidence).problems.map(({ cause, fix }) => fail('tunnel-no-address', cause, fix));
}

function missingPorts(evidence: Evidence): Found[] {
  return [...kubeletPorts(evidence)].map(([port, users]) => {
    if (tcpPorts(evidence).some((entry) => entry.port === port)) return undefined;
    const message = `${serviceTitle(evidence)} has no TCP port ${port}, which ${users} need.`;
    return fail('tunnel-port-missing', message, addKubeletPort(evidence, port));
  });
}

function wrongTargets(evidence: Evidence): Found[] {
  const server = tunnelServerOf(evidence);
  if (!server) return [];
  const secure = kubeletPorts(evidence);
  const wrong = tcpPorts(evidence).flatMap((entry) => {
    const readOnly = entry.port === READ_ONLY_PORT ? server.insecurePort : undefined;
    const wanted = secure.has(entry.port) ? server.securePort : readOnly;
    return wanted === undefined || targetOf(entry, server.container) === wanted ? [] : [{ ...entry, wanted }];
  });
  const all = evidence.tunnelService()?.spec?.ports ?? [];
  const operations = wrong.flatMap((entry) => editPort(all, entry, entry.wanted));
  return wrong.map(({ port, targetPort, wanted }) => {
    const [finding, protocol] = secure.has(port) ? [fail, 'HTTPS'] : [warn, 'HTTP'];
    const message = `${serviceTitle(evidence)} sends port ${port} to ${targetPort}, but ${titleOf(server.workload)} serves ${protocol} on ${wanted}.`;
    return finding('tunnel-port-wrong', message, patchService(evidence, operations));
  });
}

/** Who uses each port. The usual one needs no right to the nodes. */
function kubeletPorts({ state }: Evidence): Map<number, string> {
  const tunnelled = orElse(() => state().nodes.filter(state().tunnel.carries), []);
  const users = [...groupBy(tunnelled, (node) => node.kubeletPort)].map(
    ([port, nodes]) => [port, `calls to ${listed(nodes.map(({ name }) => name))}`] as const,
  );
  return new Map([[KUBELET_PORT, 'calls to kubelets'], ...users]);
}

function tcpPorts(evidence: Evidence): V1ServicePort[] {
  return (evidence.tunnelService()?.spec?.ports ?? []).filter(({ protocol }) => protocol === 'TCP');
}

/** From the Service alone, so that this check needs no right to the nodes. */
function tunnelOf({ tunnelService: read, settings }: Evidence): Tunnel {
  const config = configFacts({ data: { [PROXY_SWITCH]: 'true' } });
  return findTunnel({ nodes: [], service: serviceFacts(read() ?? {}), config, output: undefined }, settings);
}
