// Applies a plan in the order that keeps cluster DNS up, and reverts it if it fails.
import { isDeepStrictEqual } from 'node:util';
import { messageOf, UserError } from '../../lib/errors.ts';
import { PRODUCT } from '../../lib/product.ts';
import type { SetupPlan } from './changes.ts';
import { unwireCorefile } from './corefile-edit.ts';
import { type Job, waitForRollout } from './rollout.ts';

export async function requireHealthy(job: Job, advice = ''): Promise<void> {
  const { dns, say } = job;
  say(`Checking that ${dns.title} is healthy.`);
  await waitForRollout(job, 'fail').catch((error: unknown) => {
    throw new UserError(`Nothing was changed, because ${dns.title} is not healthy: ${messageOf(error)}.${advice}`);
  });
}

export async function applyWiring(job: Job, plan: SetupPlan): Promise<void> {
  const { dns, signal, say } = job;
  const { before, after, source } = plan;
  await requireHealthy(job);
  try {
    const mounted = { ...after.parts, restartedAt: before.parts.restartedAt };
    if (!isDeepStrictEqual(mounted, before.parts)) {
      say('Mounting the records, and waiting for the rollout.');
      await dns.setParts(mounted);
      await waitForRollout(job, 'fail');
    }
    if (!isDeepStrictEqual(mounted, after.parts)) {
      // The reload plugin keeps the old Corefile where the new one is bad. Only a new pod shows that it loads.
      say('Editing the Corefile, and restarting the pods to check that it loads.');
      signal.throwIfAborted();
      await dns.editCorefile(source, plan.edit);
      await dns.setParts(after.parts);
      await waitForRollout(job, 'fail');
    }
  } catch (error) {
    say(`Reverting: ${messageOf(error)}.`);
    throw new UserError(`${dns.title} was not set up: ${messageOf(error)}.\n${await revert(job, plan)}`);
  }
}

/** The Corefile goes first, so that it never names a file that is gone. CoreDNS need not be healthy for this. */
export async function applyUndo(job: Job, plan: SetupPlan, waits: boolean): Promise<void> {
  const { dns, say } = job;
  say('Restoring the Corefile, and removing the mount.');
  await dns.editCorefile(plan.source, plan.edit);
  await dns.setParts(plan.after.parts);
  if (!waits) return;
  await waitForRollout(job, 'ignore').catch((error: unknown) => {
    throw new UserError(`The setup was undone, but ${dns.title} is not healthy: ${messageOf(error)}.`);
  });
}

/** Returns a sentence that tells the user whether the revert worked. */
async function revert(job: Job, { source, before, after }: SetupPlan): Promise<string> {
  const { dns } = job;
  const restore = (text: string): string =>
    text === after.corefile || text === before.corefile ? before.corefile : unwireCorefile(text);
  try {
    await dns.editCorefile(source, restore);
    await dns.setParts(before.parts);
  } catch (error) {
    return `THE REVERT FAILED TOO: ${messageOf(error)}. Run "${PRODUCT} setup coredns --undo" as soon as you can.`;
  }
  const check = `kubectl -n ${dns.workload.namespace} rollout status ${dns.title}`;
  return waitForRollout(job, 'ignore').then(
    () => 'All changes were reverted, and CoreDNS is healthy.',
    () => `All changes were reverted. Check that CoreDNS recovers: ${check}`,
  );
}
