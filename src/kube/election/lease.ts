// The rules of a Lease, as client-go has them, so that both can compete for the same one.
import { isDeepStrictEqual } from 'node:util';
import type { Lease, ObjectRef } from '../resources.ts';

/** A Lease can ask for 68 years, but a holder that has not renewed it for an hour is gone. */
const MAX_DURATION_MS = 3_600_000;
const INT32_LIMIT = 2 ** 31;

/** What we last saw of the Lease. */
export interface ObservedLease {
  /** Undefined where it does not exist. */
  readonly lease: Lease | undefined;
  /** Empty where nobody holds it. */
  readonly holder: string;
  readonly durationMs: number;
  /** When we saw the record change, on our monotonic clock. The holder's own timestamps are never trusted. */
  readonly observedAt: number;
}

/** `ownDurationMs` is our own setting, for a Lease whose duration cannot be used. */
export function observe(
  previous: ObservedLease | undefined,
  lease: Lease | undefined,
  observedAt: number,
  ownDurationMs: number,
): ObservedLease {
  if (previous && isDeepStrictEqual(previous.lease?.spec, lease?.spec)) return { ...previous, lease };
  // Deleting the Lease does not stop its holder, who learns of it only at the next renewal.
  if (!lease) {
    const { holder = '', durationMs = 0 } = previous ?? {};
    return { lease, holder, durationMs: Math.min(durationMs, ownDurationMs), observedAt };
  }
  const { holderIdentity: holder = '', leaseDurationSeconds: seconds } = lease.spec ?? {};
  const durationMs = seconds ? Math.min(seconds * 1000, Math.max(MAX_DURATION_MS, ownDurationMs)) : ownDurationMs;
  return { lease, holder, durationMs, observedAt };
}

/** From when `identity` may write the Lease. */
export function acquirableAt({ holder, observedAt, durationMs }: ObservedLease, identity: string): number {
  return holder === '' || holder === identity ? observedAt : observedAt + durationMs;
}

/** The Lease acquired or renewed. */
export function acquired(
  lease: Lease | undefined,
  candidate: { ref: ObjectRef; identity: string; durationMs: number },
  time: Date,
): Lease {
  const renewal = { leaseDurationSeconds: Math.ceil(candidate.durationMs / 1000), renewTime: microTime(time) };
  const acquisition = lease?.spec?.holderIdentity !== candidate.identity && {
    holderIdentity: candidate.identity,
    acquireTime: microTime(time),
    leaseTransitions: lease ? ((lease.spec?.leaseTransitions ?? 0) + 1) % INT32_LIMIT : 0,
  };
  const metadata = lease ? metadataOf(lease) : candidate.ref;
  return { ...lease, metadata, spec: { ...lease?.spec, ...renewal, ...acquisition } };
}

/** The duration is for old versions of client-go, which wait it out even with no holder. */
export function released(lease: Lease, time: Date): Lease {
  const spec = { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime(time) };
  return { ...lease, metadata: metadataOf(lease), spec };
}

/** The server keeps `managedFields` if we leave them out, and they can be most of the object. */
function metadataOf({ metadata }: Lease): Lease['metadata'] {
  return { ...metadata, managedFields: undefined };
}

/** The API server takes exactly six fractional digits. */
function microTime(time: Date): string {
  return time.toISOString().replace('Z', '000Z');
}
