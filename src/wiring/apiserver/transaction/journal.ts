// A change that is written but not yet proven, kept on the host so that another process can finish it.
// Every later release must read it. docs/formats.md explains the fields.
import * as z from 'zod/mini';
import { besideBackups, type HostPaths, putText, readStored } from '../host/files.ts';

const journalSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  manifest: z.object({ path: z.string(), before: z.string(), after: z.string() }),
  others: z.array(z.object({ path: z.string(), before: z.optional(z.string()), after: z.optional(z.string()) })),
  backup: z.string(),
  endpoint: z.object({ host: z.string(), port: z.number() }),
  oldInstance: z.optional(z.string()),
  refusal: z.optional(z.number()),
  /** Why the old files are being put back, once they are. */
  restoring: z.optional(z.enum(['not_restarted', 'not_ready', 'aborted', 'incomplete'])),
});

export type PendingChange = z.infer<typeof journalSchema> & { readonly journal: string };

export function journalPath(paths: HostPaths): Promise<string> {
  return besideBackups(paths, 'pending');
}

/** What a process that was killed has left unfinished, if anything. */
export async function readPendingChange(paths: HostPaths): Promise<PendingChange | undefined> {
  return readJournal(await journalPath(paths));
}

export function savePendingChange({ journal, ...pending }: PendingChange): Promise<void> {
  return putText(journal, JSON.stringify(pending));
}

/** Another process may have put a change of its own there since. */
export async function forgetPendingChange({ journal, id }: PendingChange): Promise<void> {
  if ((await readJournal(journal))?.id === id) await putText(journal, undefined);
}

async function readJournal(journal: string): Promise<PendingChange | undefined> {
  const stored = await readStored(journal, journalSchema, 'If kube-apiserver runs, remove it');
  return stored && { ...stored, journal };
}
