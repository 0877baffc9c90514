import type { Evidence } from '../evidence/evidence.ts';
import { apiAccess } from './api-access.ts';
import { apiserverFlags } from './apiserver/flags.ts';
import { apiserverResolver } from './apiserver/resolver.ts';
import { type Check, judge, type Result } from './check.ts';
import { controller } from './controller.ts';
import { dnsAnswers } from './dns/answers.ts';
import { dnsConfig } from './dns/config.ts';
import { kubeletReach } from './kubelets/reach.ts';
import { scrapers } from './kubelets/scrapers.ts';
import { nodeAddresses } from './node-addresses.ts';
import { records } from './records.ts';
import { agentAddress } from './tunnel/agent-address.ts';
import { tunnelEndpoints } from './tunnel/endpoints.ts';
import { ports } from './tunnel/ports.ts';
import { tunnelService } from './tunnel/service.ts';

/** Each check depends on those before it, so the first failure is the root cause. The ids are public. */
export const CHECKS: readonly Check[] = [
  apiAccess,
  tunnelService,
  tunnelEndpoints,
  controller,
  records,
  ports,
  nodeAddresses,
  dnsConfig,
  dnsAnswers,
  apiserverFlags,
  apiserverResolver,
  kubeletReach,
  agentAddress,
  scrapers,
];

export function runChecks(evidence: Evidence, checks = CHECKS): Result[] {
  const results: Result[] = [];
  for (const check of checks) results.push(judge(check, evidence, results));
  return results;
}
