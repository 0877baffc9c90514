// A Lease counts as held only when it is seen to be renewed. Its times are never compared with this machine's clock.

import type { Settings } from '../../config/settings.ts';
import { managersOf } from '../../kube/field-managers.ts';
import { LEASES, type Lease } from '../../kube/resources.ts';
import { now, sleep } from '../../lib/time.ts';
import type { LeaseState } from '../evidence/evidence.ts';
import { Reader } from './reader.ts';

const POLL_MS = 200;
const MAX_WAIT_MS = 30_000;

export async function awaitRenewal(reader: Reader, settings: Settings): Promise<LeaseState> {
  const ref = { namespace: settings.namespace, name: settings.leaderElectResourceName };
  const first = await reader.get(LEASES, ref);
  if (!settings.leaderElect && !first?.spec?.holderIdentity) return stateOf(first, false, 0);

  // Two of our own periods, or for a holder with other settings, the part of its term in which any would renew.
  const termMs = 1000 * (first?.spec?.leaseDurationSeconds ?? 0);
  const waitedMs = Math.min(MAX_WAIT_MS, Math.max(2 * settings.leaderElectRetryPeriod + 1_000, termMs / 3));
  const deadline = now() + waitedMs;
  for (;;) {
    await sleep(POLL_MS);
    const lease = await reader.get(LEASES, ref);
    const renewed = Boolean(lease?.spec?.holderIdentity) && lease?.spec?.renewTime !== first?.spec?.renewTime;
    if (renewed || now() >= deadline) return stateOf(lease, renewed, waitedMs);
  }
}

function stateOf(lease: Lease | undefined, renewed: boolean, waitedMs: number): LeaseState {
  const manager = lease && managersOf(lease, ['spec', 'renewTime'])[0];
  return { holder: lease?.spec?.holderIdentity ?? '', manager, since: lease?.spec?.acquireTime, renewed, waitedMs };
}
