// This machine's clock may be wrong, so a Lease counts as lost only when it is seen not to be renewed.

import type { Settings } from '../../config/settings.ts';
import { managersOf } from '../../kube/field-managers.ts';
import { LEASES } from '../../kube/resources.ts';
import { now, sleep } from '../../lib/time.ts';
import type { LeaseState } from '../evidence/evidence.ts';
import type { Reader } from './reader.ts';

const POLL_MS = 200;
const MAX_WAIT_MS = 30_000;

/** Skips the wait where the last renewal looks recent. A wrong clock then only brings the wait back. */
export async function readLease(reader: Reader, settings: Settings): Promise<LeaseState> {
  const lease = await reader.get(LEASES, { namespace: settings.namespace, name: settings.leaderElectResourceName });
  const { holderIdentity: holder, renewTime, acquireTime: since } = lease?.spec ?? {};
  const isRecent = Math.abs(Date.now() - Date.parse(String(renewTime))) < 2 * settings.leaderElectRetryPeriod;
  if (!lease || !holder || !isRecent) return awaitRenewal(reader, settings, false);
  return { holder, manager: managersOf(lease, ['spec', 'renewTime'])[0], since, renewed: true, waitedMs: 0, termMs: 0 };
}

/** With a standby, it waits until that may take over: an uninstall leaves the Lease held. */
export async function awaitRenewal(reader: Reader, settings: Settings, hasStandby: boolean): Promise<LeaseState> {
  const ref = { namespace: settings.namespace, name: settings.leaderElectResourceName };
  const first = await reader.get(LEASES, ref);
  const termMs = 1000 * (first?.spec?.leaseDurationSeconds ?? 0);
  const twoPeriodsMs = 2 * settings.leaderElectRetryPeriod + 1_000;
  // A holder with other settings would renew within a third of its term.
  const neededMs = hasStandby ? termMs + twoPeriodsMs : Math.max(twoPeriodsMs, termMs / 3);
  const waitedMs = settings.leaderElect || first?.spec?.holderIdentity ? Math.min(MAX_WAIT_MS, neededMs) : 0;
  const deadline = now() + waitedMs;
  for (;;) {
    await sleep(POLL_MS);
    const lease = await reader.get(LEASES, ref);
    const { holderIdentity: holder = '', renewTime, acquireTime: since } = lease?.spec ?? {};
    const renewed = holder !== '' && renewTime !== first?.spec?.renewTime;
    const manager = lease && managersOf(lease, ['spec', 'renewTime'])[0];
    if (renewed || now() >= deadline) return { holder, manager, since, renewed, waitedMs, termMs };
  }
}
