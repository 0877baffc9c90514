// Writes a checked change, waits for kube-apiserver, and restores the files if it does not come back.
// No step needs the API.
import { messageOf, UserError } from '../../../lib/errors.ts';
import { now, sleep, unlessAborted } from '../../../lib/time.ts';
import { usingFile } from '../causes.ts';
import type { Change } from '../check/check.ts';
import { backUp, type FileEdit, hasText, putText } from '../host/files.ts';
import { forgetPendingChange, journalPath, type PendingChange, savePendingChange } from './journal.ts';
import { listenersAt, probe } from './probe.ts';
import { expectationAfter, type ServerState, trackReadiness } from './readiness.ts';

const PROBE_PERIOD_MS = 500;
const SEVERAL_LISTENERS =
  'its --bind-address is a variable, and several addresses of this host listen on its port, so one may be a load ' +
  "balancer's. Write the address itself in that flag, or give --timeout 0 and wait for kube-apiserver yourself";

export type Failure = NonNullable<PendingChange['restoring']>;

interface RunOptions {
  /** For each wait. With 0 there is no wait, and so no restore. */
  readonly timeoutMs: number;
  /** Ends the first wait. The restore then runs to its end. */
  readonly signal?: AbortSignal;
  readonly onWrite?: (edits: readonly FileEdit[], backup: string | undefined) => void;
  readonly onWait?: (state: ServerState, elapsedMs: number) => void;
  readonly onRestore?: () => void;
  /** Runs before the journal is removed. So if the process is killed here, the next one gets an outcome too. */
  readonly onOutcome?: (outcome: Outcome) => Promise<void>;
}

export interface Written {
  readonly status: 'written';
  /** `not_needed`: only a patch changed. `not_running`: no kube-apiserver answered before the write. */
  readonly restart: 'ready' | 'not_needed' | 'not_running' | 'not_awaited';
}

export type WriteResult = Written | { readonly status: 'pending'; readonly pending: PendingChange };

export type Outcome =
  | Written
  /** `ready` is whether kube-apiserver is ready with the old manifest. */
  | { readonly status: 'restored'; readonly failure: Failure; readonly ready: boolean }
  /** Someone else has replaced or removed the manifest since our write. Their version stays. */
  | { readonly status: 'superseded' };

export async function applyChange(change: Change, options: RunOptions): Promise<Outcome> {
  const result = await writeChange(change, options);
  return result.status === 'pending' ? finishChange(result.pending, options) : result;
}

/** Leaves all the files written, or none. Throws a `Refusal`, or the reason of a `signal` that has aborted in time. */
export async function writeChange(change: Change, { timeoutMs, signal, onWrite }: RunOptions): Promise<WriteResult> {
  const { id, paths, restarts, manifest, others } = change;
  const [old, another] = restarts && timeoutMs > 0 ? await listenersAt(change.endpoint) : [];
  const journal = await journalPath(paths);
  // The manifest comes last, so that kube-apiserver is restarted only once all else has worked.
  const edits = restarts ? [...others, manifest] : others;
  signal?.throwIfAborted();

  return usingFile('--manifest', paths.manifest, async (): Promise<WriteResult> => {
    if ([manifest, ...others].some(({ path, before }) => !hasText(path, before))) {
      throw new UserError('it or its patch has changed since the check. Try again');
    }
    if (another) throw new UserError(SEVERAL_LISTENERS);
    const backup = await backUp(paths, restarts ? manifest.before : undefined);
    const pending: PendingChange | undefined =
      old && backup !== undefined
        ? { version: 1, id, journal, manifest, others, backup, endpoint: old.endpoint, ...expectationAfter(old.reply) }
        : undefined;
    try {
      if (pending) await savePendingChange(pending);
      else if (restarts) await putText(journal, undefined);
      for (const { path, after } of edits) await putText(path, after);
    } catch (error) {
      await putBack(edits);
      if (pending) await forgetPendingChange(pending);
      if (backup) await putText(backup, undefined);
      throw error;
    }
    onWrite?.(edits, backup);
    if (pending) return { status: 'pending', pending };
    if (!restarts) return { status: 'written', restart: 'not_needed' };
    return { status: 'written', restart: timeoutMs > 0 ? 'not_running' : 'not_awaited' };
  });
}

/** Waits, and restores if need be. Also for what `readPendingChange` finds after a kill. */
export async function finishChange(pending: PendingChange, options: RunOptions): Promise<Outcome> {
  const outcome = await waitOrRestore(pending, options);
  try {
    await options.onOutcome?.(outcome);
  } finally {
    await forgetPendingChange(pending);
  }
  return outcome;
}

async function waitOrRestore(pending: PendingChange, options: RunOptions): Promise<Outcome> {
  const { manifest, restoring } = pending;
  if (restoring) return restoreChange(pending, restoring, options);
  const end = await awaitServer(pending, manifest.after, options);
  // The process was killed before it wrote the manifest, or someone has put it back. The patches must follow.
  if (hasText(manifest.path, manifest.before)) return restoreChange(pending, 'incomplete', options);
  if (end === 'ready') return { status: 'written', restart: 'ready' };
  if (end === 'superseded') return { status: 'superseded' };
  return restoreChange(pending, end, options);
}

/** Puts back the manifest and the patches, and waits again. */
async function restoreChange(pending: PendingChange, failure: Failure, options: RunOptions): Promise<Outcome> {
  const { manifest, others } = pending;
  if (!hasText(manifest.path, manifest.after) && !hasText(manifest.path, manifest.before))
    return { status: 'superseded' };
  // Whatever answers first is taken for the old one, since the kubelet may be about to stop it.
  const restoring = { ...pending, restoring: failure, oldInstance: undefined };
  options.onRestore?.();
  // A journal that cannot be written must not keep the old manifest out.
  await savePendingChange(restoring).catch(() => undefined);
  await putBack([...others, manifest]).catch((error: unknown) => {
    const fix = `Copy ${pending.backup} over ${manifest.path}`;
    throw new UserError(`The old files cannot be put back: ${messageOf(error)}. ${fix}, and run this again.`);
  });
  const end = await awaitServer(restoring, manifest.before, { ...options, signal: undefined });
  return { status: 'restored', failure, ready: end === 'ready' };
}

/** A file that someone else has changed since is theirs. */
async function putBack(edits: readonly FileEdit[]): Promise<void> {
  for (const { path, before, after } of edits.toReversed()) if (hasText(path, after)) await putText(path, before);
}

async function awaitServer(
  pending: PendingChange,
  manifestText: string,
  { timeoutMs, signal, onWait }: RunOptions,
): Promise<'ready' | 'superseded' | Exclude<Failure, 'incomplete'>> {
  const stateAfter = trackReadiness({ ...pending, restoring: pending.restoring !== undefined }, timeoutMs);
  const start = now();
  for (; !signal?.aborted; await sleep(PROBE_PERIOD_MS, signal)) {
    // A server that waits for etcd keeps a probe waiting too, and Ctrl-C must not wait for that.
    const reply = await unlessAborted(probe(pending.endpoint), signal).catch(() => 'silent' as const);
    const state = stateAfter(reply, now());
    if (!hasText(pending.manifest.path, manifestText)) return 'superseded';
    if (state === 'ready') return 'ready';
    const elapsedMs = now() - start;
    if (elapsedMs >= timeoutMs) return state === 'not_restarted' ? state : 'not_ready';
    onWait?.(state, elapsedMs);
  }
  return 'aborted';
}
