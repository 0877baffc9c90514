import { HOST_RESOLVER_SELECTOR, hostResolverAddress } from '../../inspect/host-resolver.ts';
import { ENDPOINTS, SERVICES, WORKLOADS } from '../../kube/resources.ts';
import { goneNameservers, tunnelDown } from '../../plan/outages.ts';
import type { Problem } from '../../plan/problems.ts';
import { trustedApiServers } from '../../plan/records/needed-names.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import { type Input, watch } from '../../sources/watch.ts';
import type { Caches } from '../caches.ts';
import type { Context } from '../context.ts';
import type { Planner } from '../planner.ts';

const DNS_PORT = 53;
const ONLY_FOR_ALERTS = 'The records do not need this right, but an alert does.';

export interface OutageMonitor {
  /** No record waits for these. */
  readonly inputs: readonly Input[];
  problems(): Problem[];
}

/** Watches the two ends of the path that the records lead along: kube-apiserver's nameserver, and the tunnel server. */
export function monitorOutages(context: Context, caches: Caches, planner: Planner): OutageMonitor {
  const { settings } = context;
  const { namespace, tunnelService: name, discoverProtectedNames: readsPods } = settings;
  const endpoints = watch(
    context,
    ENDPOINTS,
    { namespace, name },
    ({ subsets }) => (subsets ?? []).flatMap(({ addresses }) => addresses ?? []).length,
    ONLY_FOR_ALERTS,
  );
  const services = watch(
    context,
    SERVICES,
    { namespace },
    (service) => {
      const { ports, clusterAddresses } = serviceFacts(service);
      return ports.some(({ port }) => port === DNS_PORT) ? clusterAddresses : [];
    },
    ONLY_FOR_ALERTS,
  );
  const resolvers = watch(
    context,
    WORKLOADS.daemonset,
    { namespace, labelSelector: HOST_RESOLVER_SELECTOR },
    ({ metadata }) => [hostResolverAddress(metadata) ?? ''],
    ONLY_FOR_ALERTS,
  );

  return {
    inputs: readsPods ? [endpoints, services, resolvers] : [endpoints],
    problems(): Problem[] {
      if (!caches.recordInputs.every((input) => input.synced)) return [];
      const served = [...services.values, ...resolvers.values].flat();
      return [
        ...(planner.current().counts.edge > 0 ? tunnelDown(endpoints.only?.value, settings) : []),
        ...(services.synced && resolvers.synced ? goneNameservers(trustedApiServers(caches.snapshot()), served) : []),
      ];
    },
  };
}
