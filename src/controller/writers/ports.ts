import type { V1Service, V1ServicePort } from '@kubernetes/client-node';
import { SERVICES } from '../../kube/resources.ts';
import { planPorts } from '../../plan/ports/ports.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import { type Caches, PORTS_PATH } from '../caches.ts';
import type { Context } from '../context.ts';
import { describeChanges } from '../status/record-changes.ts';
import type { Decision, ManagedObject } from './object-writer.ts';

/** The `dnat-` ports of the tunnel Service. */
export function managedPorts({ settings }: Context, { service, config }: Caches): ManagedObject<V1Service> {
  function decide(): Decision<V1Service> {
    const wanted = config.only?.value;
    const plan = planPorts({ service: service.only?.value, config: wanted }, settings);
    const { ports, problems } = plan;
    const goal = [...plan.targets].join(' ');
    if (!ports) return { action: 'none', goal, problems };
    // What we cached of a config that we can no longer read may be out of date.
    if (!config.current) return { action: 'blocked', problems };
    return {
      action: 'write',
      goal,
      problems,
      fields: { spec: { ports } },
      isIn: (reply) => planPorts({ service: serviceFacts(reply), config: wanted }, settings).ports === undefined,
      onWritten: () =>
        describeChanges({ added: names(plan.added), changed: names(plan.changed), removed: names(plan.removed) }),
    };
  }

  return {
    name: 'ports',
    resource: SERVICES,
    ref: { namespace: settings.namespace, name: settings.tunnelService },
    path: PORTS_PATH,
    cache: service,
    inputs: [service, config],
    contestedReason: 'ports_contested',
    decide,
  };
}

function names(ports: readonly V1ServicePort[]): string[] {
  return ports.map((port) => port.name ?? String(port.port));
}
