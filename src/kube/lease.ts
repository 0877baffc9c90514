// The rules of a Lease, as client-go has them, so that both can compete for the same one.
import { isDeepStrictEqual } from 'node:util';
import type { Lease, ObjectRef } from './resources.ts';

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

export function observe(previous: ObservedLease | undefined, lease: Lease | undefined, at: number): ObservedLease {
  if (previous && isDeepStrictEqual(previous.lease?.spec, lease?.spec)) return { ...previous, lease };
  // Deleting the Lease does not stop its holder, who learns of it only at the next renewal.
  if (!lease) return { lease, holder: previous?.holder ?? '', durationMs: previous?.durationMs ?? 0, observedAt: at };
  const { holderIdentity = '', leaseDurationSeconds = 0 } = lease.spec ?? {};
  return { lease, holder: holderIdentity, durationMs: leaseDurationSeconds * 1000, observedAt: at };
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
    leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0,
  };
  return { metadata: candidate.ref, ...lease, spec: { ...lease?.spec, ...renewal, ...acquisition } };
}

/** The duration is for old versions of client-go, which wait it out even with no holder. */
export function released(lease: Lease, time: Date): Lease {
  return { ...lease, spec: { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime(time) } };
}

/** The API server takes exactly six fractional digits. */
function microTime(time: Date): string {
  return time.toISOString().replace('Z', '000Z');
}
