// All the evidence is gathered first, at once and with deadlines. The checks then judge it, and do no I/O.

import type { Given } from '../../config/flags.ts';
import { connect } from '../../kube/client.ts';
import { agentAddress } from './checks/agent-address.ts';
import { apiAccess, judgeContact } from './checks/api-access.ts';
import { apiserverFlags } from './checks/apiserver-flags.ts';
import { apiserverResolver } from './checks/apiserver-resolver.ts';
import { type Check, judge, type Result } from './checks/check.ts';
import { controller } from './checks/controller.ts';
import { dnsAnswers } from './checks/dns-answers.ts';
import { dnsConfig } from './checks/dns-config.ts';
import { kubeletReach } from './checks/kubelet-reach.ts';
import { nodeAddresses } from './checks/node-addresses.ts';
import { ports } from './checks/ports.ts';
import { records } from './checks/records.ts';
import { tunnelEndpoints } from './checks/tunnel-endpoints.ts';
import { tunnelService } from './checks/tunnel-service.ts';
import type { DoctorOptions } from './evidence/evidence.ts';
import { gather } from './gather/gather.ts';
import { findInstallation } from './gather/installation.ts';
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
];

export async function diagnose(options: DoctorOptions, given: Given): Promise<Result[]> {
  const reader = new Reader(connect(options));
  const installation = findInstallation(reader, options, given);
  const noContact = await installation.then(
    () => undefined,
    (error: unknown) => judgeContact(error, reader.server),
  );
  if (noContact) {
    const skipped = { status: 'skip', message: 'It needs the API server.' } as const;
    return CHECKS.map(({ id }) => ({ id, ...(id === apiAccess.id ? noContact : skipped) }));
  }
  const evidence = await gather(reader, options, given, installation);
  return CHECKS.map((check) => judge(check, evidence));
}
