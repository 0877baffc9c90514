import type { Settings } from '../../config/settings.ts';
import type { Workload } from '../../inspect/pods/programs.ts';
import type { Access } from '../../kube/errors.ts';
import { CONFIG_MAPS, EVENTS, LEASES, PODS, SERVICES } from '../../kube/resources.ts';
import { syncsPorts } from '../../plan/settings.ts';
import { neededSources, readRights, SOURCES } from '../../sources/table.ts';

export interface DeniedRights {
  readonly needed: readonly Access[];
  readonly optional: readonly Access[];
}

export function serviceAccountOf({ namespace, pod }: Workload): { namespace: string; name: string } {
  return { namespace, name: pod.serviceAccountName ?? 'default' };
}

/** The controller works without these, and only does less. */
export function optionalRights(settings: Settings): Access[] {
  return [{ verb: 'create', resource: EVENTS, namespace: settings.namespace }];
}

/** Every other request that the controller makes with these settings. */
export function neededRights(settings: Settings): Access[] {
  const { namespace, leaderElect } = settings;
  const rights = (needed: boolean, verbs: string[], resource: Access['resource'], name?: string): Access[] =>
    needed ? verbs.map((verb) => ({ verb, resource, name, namespace })) : [];
  return [
    ...neededSources(settings).flatMap((name) => readRights(SOURCES[name], settings)),
    ...rights(true, ['patch'], CONFIG_MAPS, settings.recordsConfigmap),
    ...rights(true, ['create'], CONFIG_MAPS),
    ...rights(syncsPorts(settings), ['patch'], SERVICES, settings.tunnelService),
    ...rights(leaderElect, ['get', 'list', 'watch', 'update'], LEASES, settings.leaderElectResourceName),
    ...rights(leaderElect, ['create'], LEASES),
    ...rights(settings.refreshPods !== undefined, ['list', 'watch', 'patch'], PODS),
  ];
}
