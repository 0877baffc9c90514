// The DaemonSet that answers for the records on each control-plane host's loopback, and the one that writes them there.
import type { V1ObjectMeta } from '@kubernetes/client-node';
import { validAddresses } from '../lib/addresses.ts';
import { PRODUCT } from '../lib/product.ts';
import type { VolumeFile } from './pods/mounts.ts';

const NAME_LABEL = 'app.kubernetes.io/name';
const NAME = `${PRODUCT}-host-resolver`;
const ADDRESS_ANNOTATION = `${PRODUCT}/address`;

/** Selects the DaemonSet, and also its pods. */
export const HOST_RESOLVER_SELECTOR = `${NAME_LABEL}=${NAME}`;
/** Where its CoreDNS finds the records that the writer keeps on the host. */
export const HOST_RECORDS_FILE: VolumeFile = { volume: 'hosts', path: 'hosts', bySubPath: false };

/** Selects the writer's DaemonSet, and also its pods. */
export const HOST_WRITER_SELECTOR = `${NAME_LABEL}=${PRODUCT}-host-writer`;

/** Takes the labels of the DaemonSet, of its pod template or of a pod. */
export function isHostResolver(labels: Readonly<Record<string, string>> | undefined): boolean {
  return labels?.[NAME_LABEL] === NAME;
}

/** Takes the metadata of the DaemonSet, of its pod template or of a pod. Undefined if it names no valid address. */
export function hostResolverAddress(metadata: V1ObjectMeta | undefined): string | undefined {
  return validAddresses([metadata?.annotations?.[ADDRESS_ANNOTATION]])[0];
}
