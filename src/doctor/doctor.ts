// All the evidence is gathered first, at once and with deadlines. The checks then judge it, and do no I/O.
import type { Given } from '../config/flags.ts';
import { connect } from '../kube/client.ts';
import { waitingForApi } from '../kube/wait-for-api.ts';
import { UserError } from '../lib/errors.ts';
import { apiAccess, judgeContact } from './checks/api-access.ts';
import { type Result, skip } from './checks/check.ts';
import { CHECKS, runChecks } from './checks/checks.ts';
import type { DoctorOptions } from './evidence/evidence.ts';
import { gather } from './gather/gather.ts';
import { findInstallation } from './gather/installation.ts';
import type { OnProgress } from './gather/kubelet-calls.ts';
import { Reader } from './gather/reader.ts';

export async function diagnose(
  options: DoctorOptions & { readonly waitForApi: number },
  given: Given,
  onProgress: OnProgress,
): Promise<Result[]> {
  const reader = new Reader(connect(options));
  const installation = waitingForApi(options.waitForApi, () => findInstallation(reader, options.namespace, given));
  const noContact = await installation.then(
    () => undefined,
    (error: unknown) => judgeContact(error, reader.server),
  );
  if (noContact)
    return CHECKS.map(({ id }) => ({
      id,
      findings: [id === apiAccess.id ? noContact : skip('It needs the API server.')],
    }));

  const results = runChecks(await gather(reader, options, given, installation, onProgress));
  if (results.every(({ findings }) => findings[0].status === 'skip')) {
    throw new UserError(
      `nothing could be checked on ${reader.server}. ${results[0]?.findings[0].message} ` +
        'Use another --context, or ask for the role under "Rights" in docs/troubleshooting.md.',
    );
  }
  return results;
}
