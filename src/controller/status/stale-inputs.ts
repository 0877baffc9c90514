import { ReplayError } from '../../kube/errors.ts';
import { messageOf } from '../../lib/errors.ts';
import { now, sleep } from '../../lib/time.ts';
import type { Problem } from '../../plan/problems.ts';
import type { Input } from '../../sources/watch.ts';

/** Longer than a restart of kube-apiserver, and than a list of 20,000 Nodes. */
const STALE_MS = 30_000;
const CHECK_INTERVAL_MS = 1_000;

/** Runs on a timer, since an input that is stale gives no event. */
export async function reportStaleInputs(
  inputs: readonly Input[],
  signal: AbortSignal,
  report: (problems: readonly Problem[]) => void,
): Promise<void> {
  while (!signal.aborted) {
    report(inputs.filter(({ staleSince = now() }) => now() - staleSince >= STALE_MS).map(staleProblem));
    await sleep(CHECK_INTERVAL_MS, signal);
  }
}

function staleProblem({ subject, lastError }: Input): Problem {
  if (lastError instanceof ReplayError) {
    return {
      reason: 'input_stale',
      subject: 'kube-apiserver',
      cause: 'etcd was restored under a running kube-apiserver, which still serves changes that were undone.',
      fix: 'Restart kube-apiserver on each control-plane host, one at a time.',
    };
  }
  const why = lastError === undefined ? 'the list has not finished' : messageOf(lastError).replace(/\.$/, '');
  return {
    reason: 'input_stale',
    subject,
    cause: `Changes to ${subject} have not been seen for ${STALE_MS / 1000} s or more: ${why}.`,
    fix: "Check the API server's health, the network to it, and this replica's rights.",
  };
}
