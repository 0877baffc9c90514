// Decides from a series of probes whether kube-apiserver has restarted and is ready.
import type { ProbeResult, Reply } from './probe.ts';

/** A server that the kubelet is about to stop can still pass one probe. */
const SETTLE_MS = 2_000;
/** A kube-apiserver that cannot finish its start exits within this time, and the kubelet sees a new file sooner. */
const PROOF_MS = 60_000;

export type ServerState = 'not_restarted' | 'down' | 'starting' | 'settling' | 'ready';

interface Expectation {
  /** The run of kube-apiserver that answered when the manifest was replaced. Undefined if that is not known. */
  readonly oldInstance?: string;
  /** The status with which /readyz refused us before the write, where anonymous access is off. */
  readonly refusal?: number;
  /** After a restore the old run may go on, if the kubelet never saw the change. */
  readonly restoring: boolean;
}

/** A server that is too busy to answer is still one to wait for. 401 means that anonymous access is off. */
export function expectationAfter(old: Reply | 'silent'): Omit<Expectation, 'restoring'> {
  if (old === 'silent') return { refusal: 401 };
  return { oldInstance: old.instance, refusal: [401, 403].includes(old.status) ? old.status : undefined };
}

/** Returns a function that takes each probe's result and its time. */
export function trackReadiness(
  expected: Expectation,
  timeoutMs: number,
): (reply: ProbeResult, atMs: number) => ServerState {
  const proofMs = Math.min(PROOF_MS, timeoutMs / 4);
  let { oldInstance } = expected;
  let hasClosed = false;
  let good: { instance: string; sinceMs: number } | undefined;

  return (reply, atMs) => {
    const previous = good;
    good = undefined;
    hasClosed ||= reply === 'closed';
    if (typeof reply === 'string') return 'down';
    // Until the port has closed, the first to answer is the old one.
    oldInstance ??= reply.instance;
    const isOld = !hasClosed && reply.instance === oldInstance;
    if (isOld && !expected.restoring) return 'not_restarted';
    // Any kube-apiserver may answer 403 while it starts, so a refusal counts only where the old one gave it too.
    if (reply.status !== 200 && reply.status !== expected.refusal) return isOld ? 'down' : 'starting';
    good = previous?.instance === reply.instance ? previous : { instance: reply.instance, sinceMs: atMs };
    const neededMs = reply.status === 200 && !isOld ? Math.min(SETTLE_MS, proofMs) : proofMs;
    return atMs - good.sinceMs >= neededMs ? 'ready' : 'settling';
  };
}
