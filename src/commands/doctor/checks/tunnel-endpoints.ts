import { findYurt } from '../../../topology/openyurt.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { type Check, count, type Finding, fail, listed } from './check.ts';
import { startPods } from './fixes.ts';
import { whyNoServiceIsNeeded } from './tunnel-service.ts';

export const tunnelEndpoints: Check = {
  id: 'tunnel-endpoints',
  skipReason: (evidence) =>
    whyNoServiceIsNeeded(evidence) ?? (evidence.tunnelService() ? undefined : 'There is no tunnel Service.'),
  probes: [noneReady],
  passed(evidence): string {
    const ready = readyNames(evidence);
    return `The Service has ${count(ready.length, 'ready tunnel server')}: ${listed(ready)}.`;
  },
};

function noneReady(evidence: Evidence): Finding | undefined {
  if (readyNames(evidence).length > 0) return undefined;
  const { namespace, tunnelService, profile } = evidence.settings;
  const message = `No ready tunnel server is behind Service ${namespace}/${tunnelService}.`;
  if (profile === 'raven')
    return fail(message, 'Give a Raven Gateway an active proxy endpoint, on a node whose raven-agent is ready.');
  const workload = findYurt('server', orElse(evidence.workloads, []))?.workload;
  if (workload && workload.readyReplicas === 0) return fail(message, startPods(evidence, workload));
  return fail(message, "Run yurt-tunnel-server, and set the Service's selector to the labels of its pods.");
}

function readyNames({ tunnelEndpoints: endpoints }: Evidence): string[] {
  return [...new Set(endpoints().flatMap(({ ready, name }) => (ready ? [name] : [])))];
}
