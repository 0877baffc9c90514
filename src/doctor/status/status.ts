import type { Given } from '../../config/flags.ts';
import { connect } from '../../kube/client.ts';
import { ConnectionError, KubeError } from '../../kube/errors.ts';
import { messageOf, UserError } from '../../lib/errors.ts';
import { print } from '../../lib/output.ts';
import { printable } from '../../lib/text.ts';
import { now, sleep } from '../../lib/time.ts';
import type { DoctorOptions } from '../evidence/evidence.ts';
import { Reader } from '../gather/reader.ts';
import { formatSymptoms, wantsColor } from '../report.ts';
import { readEvidence } from './read.ts';
import { asJson, asText } from './report.ts';
import { type Summary, summarize } from './summary.ts';

const MIN_PAUSE_MS = 2_000;
const API_DOWN = 'The API server does not answer, and may be restarting';

interface StatusOptions extends Omit<DoctorOptions, 'node' | 'all' | 'dnsServer'> {
  readonly names: readonly string[];
  readonly output: 'text' | 'json';
  readonly wait: boolean;
  readonly timeout: number;
}

/** Prints the status, and returns whether all is well. */
export async function showStatus(options: StatusOptions, given: Given): Promise<boolean> {
  const reader = new Reader(connect(options));
  const scope = { ...options, node: undefined, all: false, dnsServer: [] };
  const look = async (): Promise<Summary> => summarize(await readEvidence(reader, scope, given), options.names);
  const summary = await (options.wait ? untilHealthy(look, options.timeout) : look());
  print(options.output === 'json' ? asJson(summary) : asText(summary, wantsColor(process.stdout, given.env)));
  return summary.healthy;
}

/**
 * Says on standard error what it waits for, each time that changes. It gives no fix: during an install, most faults
 * pass by themselves, and a fix would do harm. At the timeout, the last look decides.
 */
async function untilHealthy(look: () => Promise<Summary>, timeoutMs: number): Promise<Summary> {
  const deadline = now() + timeoutMs;
  let said = '';
  for (;;) {
    const began = now();
    let reason: string;
    try {
      const summary = await look();
      if (summary.healthy || now() >= deadline) return summary;
      const failures = summary.problems.filter(({ status }) => status === 'fail');
      reason = formatSymptoms(failures);
    } catch (error) {
      // A kube-apiserver that has just started may even answer 401 or 403, and a node may be about to join.
      if (now() >= deadline || !(error instanceof KubeError || error instanceof UserError)) throw error;
      // Which request fails first is chance, and would be said again each time.
      const cause = error instanceof ConnectionError ? `${API_DOWN}: ${messageOf(error.cause)}` : messageOf(error);
      reason = `  ${printable(cause)}\n`;
    }
    if (said === '') process.stderr.write('To see the fix for a fault that lasts, run status without --wait.\n\n');
    if (reason !== said) process.stderr.write(`Waiting, because:\n${reason}\n`);
    said = reason;
    // Each look lists every Node, so a large cluster gets longer pauses.
    await sleep(Math.min(Math.max(MIN_PAUSE_MS, now() - began), deadline - now()));
  }
}
