import type { Settings } from '../../config/settings.ts';
import type { Workload } from '../../inspect/pods/programs.ts';
import type { Access } from '../../kube/errors.ts';
import { CONFIG_MAPS, ENDPOINTS, EVENTS, LEASES, PODS, SERVICES, WORKLOADS } from '../../kube/resources.ts';
import { syncsPorts } from '../../plan/settings.ts';
import { neededSources, readRights, SOURCES } from '../../sources/table.ts';

export interface DeniedRights {
  readonly needed: readonly Access[];
  readonly optional: readonly Access[];
}

export function serviceAccountOf({ namespace, pod }: Workload): { namespace: string; name: string } {
  return { namespace, name: pod.serviceAccountName ?? 'default' };
}

/** Without these, the controller only reports less. */
export function optionalRights({ namespace, tunnelService, discoverProtectedNames }: Settings): Access[] {
  return [
    ...[namespace, 'default'].flatMap((one) => rights(['create', 'patch'], EVENTS, one)),
    ...rights(['list', 'watch'], ENDPOINTS, namespace, tunnelService),
    ...(discoverProtectedNames ? [SERVICES, WORKLOADS.daemonset] : []).flatMap((kind) =>
      rights(['list', 'watch'], kind, namespace),
    ),
  ];
}

/** Every other request that the controller makes with these settings. */
export function neededRights(settings: Settings): Access[] {
  const { namespace, leaderElect } = settings;
  const when = (needed: boolean, verbs: string[], resource: Access['resource'], name?: string): Access[] =>
    needed ? rights(verbs, resource, namespace, name) : [];
  return [
    ...neededSources(settings).flatMap((name) => readRights(SOURCES[name], settings)),
    ...when(true, ['patch'], CONFIG_MAPS, settings.recordsConfigmap),
    ...when(true, ['create'], CONFIG_MAPS),
    ...when(syncsPorts(settings), ['patch'], SERVICES, settings.tunnelService),
    ...when(leaderElect, ['get', 'list', 'watch', 'update'], LEASES, settings.leaderElectResourceName),
    ...when(leaderElect, ['create'], LEASES),
    ...when(settings.refreshPods !== undefined, ['list', 'watch', 'patch'], PODS),
  ];
}

function rights(verbs: string[], resource: Access['resource'], namespace: string, name?: string): Access[] {
  return verbs.map((verb) => ({ verb, resource, namespace, name }));
}
