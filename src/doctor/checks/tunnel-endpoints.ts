import { objectOf, titleOf } from '../../inspect/pods/programs.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { startPods } from '../fixes/fixes.ts';
import { listenOnPodAddress, setFlagsFix } from '../fixes/set-flags.ts';
import { about, type Check, count, type Finding, fail, listed } from './check.ts';
import { serviceSubject, tunnelServerOf } from './shared.ts';
import { whyNoServiceIsNeeded } from './tunnel-service.ts';

export const tunnelEndpoints: Check = {
  id: 'tunnel-endpoints',
  subject: serviceSubject,
  skipReason: (evidence) =>
    whyNoServiceIsNeeded(evidence) ?? (evidence.tunnelService() ? undefined : 'There is no tunnel Service.'),
  probes: [noneReady, onLoopback, tooFewConnections],
  passed(evidence): string {
    const ready = readyTunnelServers(evidence);
    return `The Service has ${count(ready.length, 'ready tunnel server')}: ${listed(ready)}.`;
  },
};

function noneReady(evidence: Evidence): Finding | undefined {
  if (readyTunnelServers(evidence).length > 0) return undefined;
  const { namespace, tunnelService, profile } = evidence.settings;
  const message = `No ready tunnel server is behind Service ${namespace}/${tunnelService}.`;
  if (profile === 'raven') {
    const exposed = orElse(evidence.gateways, []).find((gateway) => gateway.exposed);
    const gateway = exposed ? `Gateway ${exposed.name}` : 'the Gateway that has spec.exposeType';
    return fail(message, `Give ${gateway} an active proxy endpoint, on a Ready node whose raven-agent runs.`);
  }
  const workload = tunnelServerOf(evidence)?.workload;
  if (workload && workload.readyReplicas === 0) return fail(message, startPods(evidence, workload));
  return fail(message, "Run yurt-tunnel-server, and set the Service's selector to the labels of its pods.");
}

function onLoopback(evidence: Evidence): Finding | undefined {
  const server = tunnelServerOf(evidence);
  if (!server?.secureOnLoopback) return undefined;
  const message = `${titleOf(server.workload)} has a loopback --bind-address, which no Service can reach.`;
  return about(objectOf(server.workload), fail(message, listenOnPodAddress(evidence, server, 'bind-address')));
}

export function tooFewConnections(evidence: Evidence): Finding | undefined {
  const server = tunnelServerOf(evidence);
  if (!server) return undefined;
  const { workload, serverCount } = server;
  // A rollout has extra endpoints for a while, so a Deployment's own number comes first.
  const servers = workload.replicas ?? readyTunnelServers(evidence).length;
  if (serverCount === undefined || serverCount >= servers) return undefined;
  const message =
    `${titleOf(workload)} runs ${servers} servers with --server-count=${serverCount}. Each agent connects to only ` +
    'that many, and a call that lands on another server fails.';
  return about(objectOf(workload), fail(message, setFlagsFix(evidence, server, { 'server-count': servers })));
}

export function readyTunnelServers({ tunnelEndpoints: endpoints }: Evidence): string[] {
  return [...new Set(endpoints().flatMap(({ ready, name }) => (ready ? [name] : [])))];
}
