import type { V1ServicePort } from '@kubernetes/client-node';
import type { Problem } from '../problems.ts';
import { type PlanSettings, syncsPorts } from '../settings.ts';
import type { Snapshot } from '../snapshot.ts';
import { KUBELET_PORTS, readPortConfig } from './port-config.ts';

const NAME_PREFIX = 'dnat-';

export interface PortsPlan {
  /** The target of each port that the config asks for. */
  readonly targets: ReadonlyMap<number, number>;
  /** The Service's whole list of ports, or undefined where it is to stay as it is. */
  readonly ports: readonly V1ServicePort[] | undefined;
  readonly added: readonly V1ServicePort[];
  /** With their new targets. */
  readonly changed: readonly V1ServicePort[];
  readonly removed: readonly V1ServicePort[];
  readonly problems: readonly Problem[];
}

export function planPorts(snapshot: Pick<Snapshot, 'service' | 'config'>, settings: PlanSettings): PortsPlan {
  const { targets, problems } = readPortConfig(syncsPorts(settings) ? snapshot.config : undefined, settings);
  const untouched = { targets: targets ?? new Map(), ports: undefined, added: [], changed: [], removed: [], problems };
  if (!targets || !snapshot.service || !syncsPorts(settings)) return untouched;

  const kept: V1ServicePort[] = [];
  const changed: V1ServicePort[] = [];
  const removed: V1ServicePort[] = [];
  for (const port of snapshot.service.ports) {
    const targetPort = isTcp(port) ? targets.get(port.port) : undefined;
    if (targetPort !== undefined && targetPort !== port.targetPort) {
      changed.push({ ...port, targetPort });
      kept.push({ ...port, targetPort });
    } else if (targetPort === undefined && isOurs(port)) removed.push(port);
    else kept.push(port);
  }

  const { added, conflicts } = addMissing(targets, kept, settings);
  const ports = [...kept, ...added];
  if (ports.length === 0 && removed.length > 0) {
    const problem = conflict('last port', 'cannot lose its last port', 'Add the kubelet port 10250 to it.', settings);
    return { ...untouched, problems: [...problems, problem] };
  }
  const differs = added.length + changed.length + removed.length > 0;
  return {
    targets,
    ports: differs ? ports : undefined,
    added,
    changed,
    removed,
    problems: [...problems, ...conflicts],
  };
}

/** Leaves out each port that the API server would refuse, since it would refuse the rest with it. */
function addMissing(
  targets: ReadonlyMap<number, number>,
  existing: readonly V1ServicePort[],
  settings: PlanSettings,
): { added: V1ServicePort[]; conflicts: Problem[] } {
  const numbers = new Set(existing.filter(isTcp).map((port) => port.port));
  const names = new Set(existing.map((port) => port.name ?? ''));
  const added: V1ServicePort[] = [];
  const conflicts: Problem[] = [];
  for (const [port, targetPort] of targets) {
    if (numbers.has(port)) continue;
    const name = `${NAME_PREFIX}${port}`;
    if (names.has('')) {
      conflicts.push(conflict(name, `cannot add ${name} while its only port has no name`, 'Name that port.', settings));
    } else if (names.has(name)) {
      conflicts.push(conflict(name, `has another port named ${name}`, 'Rename that port.', settings));
    } else added.push({ name, protocol: 'TCP', port, targetPort });
  }
  return { added, conflicts };
}

function isTcp(port: V1ServicePort): boolean {
  return (port.protocol ?? 'TCP') === 'TCP';
}

function isOurs(port: V1ServicePort): boolean {
  return isTcp(port) && port.name?.startsWith(NAME_PREFIX) === true && !KUBELET_PORTS.includes(port.port);
}

function conflict(subject: string, fault: string, fix: string, { namespace, tunnelService }: PlanSettings): Problem {
  return { reason: 'port_conflict', subject, cause: `Service ${namespace}/${tunnelService} ${fault}.`, fix };
}
