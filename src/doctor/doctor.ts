// All the evidence is gathered first, at once and with deadlines. The checks then judge it, and do no I/O.

import type { Given } from '../config/flags.ts';
import { connect } from '../kube/client.ts';
import { UserError } from '../lib/errors.ts';
import { agentAddress } from './checks/agent-address.ts';
import { apiAccess, judgeContact } from './checks/api-access.ts';
import { apiserverFlags } from './checks/apiserver-flags.ts';
import { apiserverResolver } from './checks/apiserver-resolver.ts';
import { type Check, judge, type Result, skip, toResult } from './checks/check.ts';
import { controller } from './checks/controller.ts';
import { dnsAnswers } from './checks/dns-answers.ts';
import { dnsConfig } from './checks/dns-config.ts';
import { kubeletReach } from './checks/kubelet-reach.ts';
import { nodeAddresses } from './checks/node-addresses.ts';
import { ports } from './checks/ports.ts';
import { records } from './checks/records.ts';
import { scrapers } from './checks/scrapers.ts';
import { tunnelEndpoints } from './checks/tunnel-endpoints.ts';
import { tunnelService } from './checks/tunnel-service.ts';
import type { DoctorOptions } from './evidence/evidence.ts';
import { gather } from './gather/gather.ts';
import { findInstallation } from './gather/installation.ts';
import type { OnProgress } from './gather/kubelet-calls.ts';
import { Reader } from './gather/reader.ts';

/** Each check depends on those before it, so the first failure is the root cause. The ids are public. */
const CHECKS: readonly Check[] = [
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

export async function diagnose(options: DoctorOptions, given: Given, onProgress: OnProgress): Promise<Result[]> {
  const reader = new Reader(connect(options));
  const installation = findInstallation(reader, options, given);
  const noContact = await installation.then(
    () => undefined,
    (error: unknown) => judgeContact(error, reader.server),
  );
  if (noContact) {
    return CHECKS.map(({ id }) => toResult(id, [id === apiAccess.id ? noContact : skip('It needs the API server.')]));
  }
  const evidence = await gather(reader, options, given, installation, onProgress);
  const results = CHECKS.map((check) => judge(check, evidence));
  if (results.every(({ status }) => status === 'skip')) {
    throw new UserError(
      `nothing could be checked on ${reader.server}. ${results[0]?.message} ` +
        'Use another --context, or ask for the role under "Rights" in docs/troubleshooting.md.',
    );
  }
  return results;
}
