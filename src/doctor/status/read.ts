// The part of doctor's evidence that takes no waiting and calls no kubelet, and the agents' reports.
import type { Given } from '../../config/flags.ts';
import type { Settings } from '../../config/settings.ts';
import { type WiringReports, wiringReports } from '../../inspect/apiserver/wiring-state.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import type { DoctorOptions, Evidence } from '../evidence/evidence.ts';
import { findSettings, readCluster } from '../gather/cluster.ts';
import { settleAll } from '../gather/gather.ts';
import { findInstallation, reviewRights } from '../gather/installation.ts';
import { readLease } from '../gather/lease.ts';
import type { Reader } from '../gather/reader.ts';

export interface StatusEvidence extends Evidence {
  /** Undefined where the chart has no agents. */
  readonly reports: () => WiringReports | undefined;
}

/** Unlike doctor, it fails where it cannot read: what is not seen cannot be called well. */
export async function readEvidence(reader: Reader, options: DoctorOptions, given: Given): Promise<StatusEvidence> {
  const installed = await findInstallation(reader, options.namespace, given);
  const settings = await findSettings(reader, given, installed);
  const lease = readLease(reader, settings);
  const { gateways, ravenConfigs, ...cluster } = readCluster(reader, settings, installed, options, lease);
  const needed = { ...cluster, lease, reports: readReports(reader, settings) };
  const [gathered] = await Promise.all([
    settleAll({ ...needed, gateways, ravenConfigs, deniedRights: reviewRights(reader, installed) }),
    ...Object.values(needed),
  ]);
  return {
    ...gathered,
    options,
    settings,
    server: reader.server,
    installation: () => installed,
    outputWriters: () => ({ claims: [], others: [] }),
    scrapers: () => [],
    dnsReplies: () => [],
    kubeletCalls: () => [],
    pendingRequests: () => new Map(),
  };
}

async function readReports(reader: Reader, settings: Settings): Promise<WiringReports | undefined> {
  const { namespace, wiringConfigmap: name } = settings;
  return name === undefined ? undefined : wiringReports((await reader.get(CONFIG_MAPS, { namespace, name })) ?? {});
}
