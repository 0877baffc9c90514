// Whether an egress selector sends kube-apiserver's calls to kubelets through a proxy, such as Konnectivity.
import { posix } from 'node:path';
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import { volumeFile } from '../pods/mounts.ts';

export const EGRESS_FLAG = 'egress-selector-config-file';

const configSchema = z.object({
  egressSelections: z.array(z.object({ name: z.string(), connection: z.object({ proxyProtocol: z.string() }) })),
});

/** Where on the host a container's file is. Undefined unless it comes from a `hostPath` volume. */
export function pathOnHost(pod: V1Pod, container: V1Container, path: string): string | undefined {
  const file = volumeFile(container, path);
  const root = pod.spec?.volumes?.find(({ name }) => name === file?.volume)?.hostPath?.path;
  return file && root && posix.resolve(root, file.path);
}

/** Takes the data of the flag's file. Undefined if that is no such configuration. */
export function proxiesClusterTraffic(config: unknown): boolean | undefined {
  return configSchema
    .safeParse(config)
    .data?.egressSelections.some(
      ({ name, connection }) => name.toLowerCase() === 'cluster' && connection.proxyProtocol !== 'Direct',
    );
}
