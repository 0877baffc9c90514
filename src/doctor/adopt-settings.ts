// Gives `plan` the defaults that doctor has.
import type { Given } from '../config/flags.ts';
import { CLUSTER_FLAGS, OBJECT_FLAGS, PORT_FLAGS, RECORD_FLAGS, type Settings } from '../config/settings.ts';
import { inheritedFlags, layeredSettings } from '../inspect/installation.ts';
import { titleOf } from '../inspect/pods/programs.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { printable } from '../lib/text.ts';
import { findSettings } from './gather/cluster.ts';
import { findInstallation } from './gather/installation.ts';
import { Reader, whyItFailed } from './gather/reader.ts';

const PLANNED_BY = { ...CLUSTER_FLAGS, ...OBJECT_FLAGS, ...RECORD_FLAGS, ...PORT_FLAGS };

/** The note says what was taken from the cluster, or could not be. It is safe to print. */
export async function adoptSettings(client: KubeClient, given: Given): Promise<{ settings: Settings; note: string }> {
  const reader = new Reader(client);
  const own = layeredSettings(given, undefined);
  const notes: string[] = [];
  const installed = await findInstallation(reader, own.namespace, given).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    notes.push(`The controller's settings are not used: ${whyItFailed(error)}.`);
    return undefined;
  });
  const settings = await findSettings(reader, given, installed);
  if (installed) {
    const flags = inheritedFlags(PLANNED_BY, given, installed).join(' ');
    notes.push(`Using the settings of ${titleOf(installed.workload)}${flags ? `: ${flags}` : '.'}`);
  } else if (settings.profile !== own.profile) {
    notes.push(`Using --profile=${settings.profile}, since the cluster runs that tunnel.`);
  }
  return { settings, note: printable(notes.join(' ')) };
}
