// Makes a change in the order that keeps cluster DNS up, and takes it back if it fails.
import { isDeepStrictEqual } from 'node:util';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import type { Change } from './change.ts';
import type { ClusterDns } from './cluster-dns.ts';
import { unwireCorefile } from './corefile-edit.ts';
import type { Rollout } from './rollout.ts';

export interface Job {
  readonly dns: ClusterDns;
  readonly rollout: Rollout;
  /** Ends a wait, but never a write: its outcome would be unknown. */
  readonly signal: AbortSignal;
  readonly say: (line: string) => void;
}

export async function applyWiring(job: Job, change: Change): Promise<void> {
  const { dns, rollout, signal, say } = job;
  const { before, after, source } = change;
  say(`Checking that ${dns.title} is healthy.`);
  await rollout.finish(signal, 'fail').catch((error: unknown) => {
    throw new UserError(`Nothing was changed, since ${dns.title} was not seen healthy: ${messageOf(error)}.`);
  });
  try {
    const mounted = { ...after.parts, restartedAt: before.parts.restartedAt };
    if (!isDeepStrictEqual(mounted, before.parts)) {
      say('Mounting the records, and waiting for the rollout.');
      await dns.setParts(mounted);
      await rollout.finish(signal, 'fail');
    }
    if (!isDeepStrictEqual(mounted, after.parts)) {
      // The reload plugin keeps the old Corefile where the new one is bad. Only a new pod shows that it loads.
      say('Editing the Corefile, and restarting the pods to prove that it loads.');
      signal.throwIfAborted();
      await dns.editCorefile(source, change.edit);
      await dns.setParts(after.parts);
      await rollout.finish(signal, 'fail');
    }
  } catch (error) {
    say(`Reverting: ${messageOf(error)}.`);
    throw new UserError(`${dns.title} was not set up: ${messageOf(error)}.\n${await revert(job, change)}`);
  }
}

/** The Corefile goes first, so that it never names a file that is gone. CoreDNS need not be healthy for this. */
export async function applyUndo({ dns, rollout, signal, say }: Job, change: Change, waits: boolean): Promise<void> {
  say('Restoring the Corefile, and removing the mount.');
  await dns.editCorefile(change.source, change.edit);
  await dns.setParts(change.after.parts);
  if (!waits) return;
  await rollout.finish(signal, 'expected').catch((error: unknown) => {
    throw new UserError(`Our changes are out, but ${dns.title} was not seen healthy: ${messageOf(error)}.`);
  });
}

/** Returns a sentence on how things stand. */
async function revert({ dns, rollout, signal }: Job, { source, before, after }: Change): Promise<string> {
  const restore = (text: string): string =>
    text === after.corefile || text === before.corefile ? before.corefile : unwireCorefile(text);
  try {
    await dns.editCorefile(source, restore);
    await dns.setParts(before.parts);
  } catch (error) {
    return `THE REVERT FAILED TOO: ${messageOf(error)}. Run "${PRODUCT} setup coredns --undo" as soon as you can.`;
  }
  const check = `kubectl -n ${dns.namespace} rollout status ${dns.title}`;
  return rollout.finish(signal, 'expected').then(
    () => 'All changes were reverted, and CoreDNS is healthy.',
    () => `All changes were reverted. See that CoreDNS recovers: ${check}`,
  );
}
