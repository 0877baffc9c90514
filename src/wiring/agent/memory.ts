// What the agent must still know after its own restart, kept beside the backups. Every later release must read it.
import * as z from 'zod/mini';
import { WIRING_MODES } from '../../inspect/apiserver/wiring-state.ts';
import { besideBackups, type HostPaths, putText, readStored } from '../apiserver/host/files.ts';

const memorySchema = z.object({
  version: z.literal(1),
  retry: z.int(),
  /** A change is entered before its write, and leaves once it is proven. So no kill can lose a failure. */
  failed: z.array(z.object({ id: z.string(), mode: z.enum(WIRING_MODES), reason: z.string(), halts: z.boolean() })),
  /** The restarts in a row for one goal, and the time of the last. */
  rounds: z.optional(z.object({ goal: z.string(), count: z.int(), at: z.number() })),
  /** The manifest's change time after our own last write, which starts no quiet period. */
  wroteAt: z.optional(z.number()),
});

export type Memory = z.infer<typeof memorySchema>;

/** A higher `retry` than the stored one is a person's request to forget the failures and the restarts. */
export async function readMemory(paths: HostPaths, retry: number): Promise<Memory> {
  const stored = await readStored(await besideBackups(paths, 'agent'), memorySchema, 'Remove it');
  return stored && retry <= stored.retry ? stored : { version: 1, retry, failed: [], wroteAt: stored?.wroteAt };
}

export async function saveMemory(paths: HostPaths, memory: Memory): Promise<void> {
  await putText(await besideBackups(paths, 'agent'), JSON.stringify(memory));
}
