import { objectOf, titleOf } from '../../../inspect/pods/programs.ts';
import { type Evidence, orElse } from '../../evidence/evidence.ts';
import { serviceSubject, serviceTitle, tunnelServerOf, whyNoServiceIsNeeded } from '../../evidence/tunnel.ts';
import { listenOnPodAddress, setFlagsFix } from '../../fixes/set-flags.ts';
import { about, type Check, type Found, fail, listed } from '../check.ts';
import { workloadDown } from '../pods.ts';

export const tunnelEndpoints: Check = {
  id: 'tunnel-endpoints',
  subject: serviceSubject,
  skipReason: (evidence) =>
    whyNoServiceIsNeeded(evidence) ?? (evidence.tunnelService() ? undefined : 'There is no tunnel Service.'),
  probes: [noneReady, gatewayOffline, onLoopback, tooFewConnections],
  passed: ({ tunnelEndpoints: ready }) => `These tunnel servers are ready: ${listed(ready().map(({ name }) => name))}.`,
};

function noneReady(evidence: Evidence): Found | Found[] {
  if (evidence.tunnelEndpoints().length > 0) return undefined;
  const workload = tunnelServerOf(evidence)?.workload;
  if (workload?.readyReplicas === 0)
    return workloadDown(evidence, workload).map((finding) => ({ ...finding, cause: 'tunnel-server-down' }));
  const gateway = orElse(evidence.gateways, []).find(({ exposed }) => exposed)?.name ?? 'with spec.exposeType';
  const fix =
    evidence.settings.profile === 'raven'
      ? `Give the Gateway ${gateway} an active proxy endpoint, on a Ready node whose raven-agent runs.`
      : "Run yurt-tunnel-server, and set the Service's selector to the labels of its pods.";
  return fail('tunnel-server-down', `${serviceTitle(evidence)} has no ready endpoint.`, fix);
}

/** yurt-manager leaves the last Endpoints in place when it has no others to write. */
function gatewayOffline({ settings, gateways, state }: Evidence): Found {
  const exposed = settings.profile === 'raven' ? orElse(gateways, []).filter((gateway) => gateway.exposed) : [];
  const names = exposed.flatMap(({ proxyNodes }) => proxyNodes);
  const nodes = state().allNodes.filter(({ name }) => names.includes(name));
  if (nodes.length === 0 || nodes.some(({ offline }) => !offline)) return undefined;
  const message = `No proxy endpoint of an exposed Gateway is on a Ready node: ${listed(names)}.`;
  const fix = "Make one of these nodes Ready, or add a Ready node to the Gateway's spec.endpoints.";
  return fail('tunnel-server-down', message, fix);
}

function onLoopback(evidence: Evidence): Found {
  const server = tunnelServerOf(evidence);
  if (!server?.secureOnLoopback) return undefined;
  const message = `${titleOf(server.workload)} has a loopback --bind-address, which no Service can reach.`;
  const fix = listenOnPodAddress(evidence, server, 'bind-address');
  return about(objectOf(server.workload), fail('tunnel-server-loopback', message, fix));
}

function tooFewConnections(evidence: Evidence): Found {
  const server = tunnelServerOf(evidence);
  if (!server) return undefined;
  const { workload, serverCount } = server;
  // A rollout has extra endpoints for a while, so a Deployment's own number comes first.
  const servers = workload.replicas ?? evidence.tunnelEndpoints().length;
  if (serverCount === undefined || serverCount >= servers) return undefined;
  const message = `${titleOf(workload)} runs ${servers} servers with --server-count=${serverCount}.`;
  const fix = setFlagsFix(evidence, server, { 'server-count': servers });
  return about(objectOf(workload), fail('server-count', message, fix));
}
