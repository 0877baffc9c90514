import { hasStatus } from '../../kube/errors.ts';
import { ENDPOINT_SLICES, ENDPOINTS } from '../../kube/resources.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { TunnelEndpoint } from '../evidence/evidence.ts';
import { Reader } from './reader.ts';

export async function readTunnelEndpoints(reader: Reader, settings: PlanSettings): Promise<TunnelEndpoint[]> {
  const { namespace, tunnelService: name } = settings;
  const slices = await reader
    .list(ENDPOINT_SLICES, { namespace, labelSelector: `kubernetes.io/service-name=${name}` })
    .catch((error: unknown) => {
      // Kubernetes before 1.21, on which many tunnels run, has only Endpoints.
      if (hasStatus(error, 404)) return [];
      throw error;
    });
  if (slices.length > 0) {
    return slices
      .flatMap((slice) => slice.endpoints ?? [])
      .map(({ addresses, conditions, nodeName, targetRef }) => ({
        name: targetRef?.name ?? addresses[0] ?? '',
        ready: conditions?.ready !== false,
        node: nodeName,
      }));
  }
  const subsets = (await reader.get(ENDPOINTS, { namespace, name }))?.subsets ?? [];
  return subsets.flatMap(({ addresses = [], notReadyAddresses = [] }) =>
    [...addresses, ...notReadyAddresses].map((address) => ({
      name: address.targetRef?.name ?? address.ip,
      ready: addresses.includes(address),
      node: address.nodeName,
    })),
  );
}
