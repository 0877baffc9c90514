// Runs a kubeconfig's exec plugin as kubectl does. The library's runner has no time limit, leaves the plugin's input
// open, and starts one for each request.
import { type ExecFileException, execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { UserError } from '../../lib/errors.ts';
import { quote, truncate } from '../../lib/text.ts';
import { tryParseObject } from '../http/body.ts';
import type { ExecFields } from './kubeconfig-fields.ts';

/** A plugin may wait for a person to sign in. */
const TIMEOUT_SECONDS = 60;

export interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** Returns a function that gives the credentials. Its callers share one run, until the result expires. */
export function execPlugin(exec: ExecFields, folder: string, cluster: () => object): () => Promise<ExecStatus> {
  let result: Promise<ExecStatus>;
  let expiresAt = 0;
  const renew = async (): Promise<ExecStatus> => {
    expiresAt = Number.POSITIVE_INFINITY;
    try {
      const status = await run(exec, folder, exec.provideClusterInfo ? cluster() : undefined);
      if (status.expirationTimestamp) expiresAt = Date.parse(status.expirationTimestamp);
      return status;
    } catch (error) {
      expiresAt = 0;
      throw error;
    }
  };
  return () => {
    if (Date.now() >= expiresAt) result = renew();
    return result;
  };
}

function run({ apiVersion, command, args, env }: ExecFields, folder: string, cluster?: object): Promise<ExecStatus> {
  const info = { kind: 'ExecCredential', apiVersion, spec: { cluster, interactive: false } };
  const own = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value ?? '']));
  const options = {
    env: { ...process.env, ...own, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    timeout: TIMEOUT_SECONDS * 1000,
    killSignal: 'SIGKILL' as const,
  };
  const path = command.includes('/') ? resolve(folder, command) : command;
  return new Promise((succeed, fail) => {
    execFile(path, args, options, (error, stdout, stderr) => {
      const { status }: { status?: ExecStatus } = tryParseObject(stdout) ?? {};
      if (!error && (status?.token || status?.clientKeyData)) succeed(status);
      else fail(new UserError(`the exec plugin ${quote(command)} ${faultOf(error, stderr.trim())}`));
    }).stdin?.end();
  });
}

/** Quotes neither the plugin's arguments nor its standard output, which may hold a secret. */
function faultOf(error: ExecFileException | null, stderr: string): string {
  if (!error) return 'printed no JSON with a token or a certificate in "status"';
  const fault = error.killed ? `did not end within ${TIMEOUT_SECONDS} s` : `failed (${error.code ?? error.signal})`;
  return stderr ? `${fault}: ${truncate(stderr, 500)}` : fault;
}
