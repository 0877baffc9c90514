// Reads and edits the pod template of the cluster's CoreDNS.
import type { V1Container, V1PodSpec, V1PodTemplateSpec, V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import { coreDnsContainer } from '../../inspect/coredns/coredns.ts';
import type { WorkloadObject } from '../../kube/resources.ts';
import { UserError } from '../../lib/errors.ts';
import { PRODUCT } from '../../lib/product.ts';
import { MOUNT_PATH } from './corefile-edit.ts';

const VOLUME = 'tunnel-dns-records';
const RESTART_ANNOTATION = `${PRODUCT}/restarted-at`;

export interface OurParts {
  readonly volume?: V1Volume;
  readonly mount?: V1VolumeMount;
  /** Changing it restarts the pods. */
  readonly restartedAt?: string;
}

export function templateOf(workload: WorkloadObject): V1PodTemplateSpec {
  return workload.spec?.template ?? {};
}

/** Optional, since a required ConfigMap that is missing would keep cluster DNS from starting. */
export function recordsMount(configMap: string): OurParts {
  return {
    volume: { name: VOLUME, configMap: { name: configMap, optional: true, defaultMode: 0o644 } },
    mount: { name: VOLUME, mountPath: MOUNT_PATH, readOnly: true },
  };
}

export function ourPartsOf(template: V1PodTemplateSpec): OurParts {
  return {
    volume: template.spec?.volumes?.find(({ name }) => name === VOLUME),
    mount: coreDnsContainer(template.spec)?.volumeMounts?.find(({ name }) => name === VOLUME),
    restartedAt: template.metadata?.annotations?.[RESTART_ANNOTATION],
  };
}

export function withOurParts(original: V1PodTemplateSpec, parts: OurParts): V1PodTemplateSpec {
  const template = structuredClone(original);
  const { pod, container } = podAndContainer(template);
  const isTaken = container.volumeMounts?.some(({ name, mountPath }) => name !== VOLUME && mountPath === MOUNT_PATH);
  if (parts.mount && isTaken) throw new UserError(`another volume is mounted at ${MOUNT_PATH}`);
  pod.volumes = withEntry(pod.volumes, parts.volume);
  container.volumeMounts = withEntry(container.volumeMounts, parts.mount);
  const { [RESTART_ANNOTATION]: _, ...annotations } = template.metadata?.annotations ?? {};
  if (parts.restartedAt) annotations[RESTART_ANNOTATION] = parts.restartedAt;
  template.metadata = { ...template.metadata, annotations };
  if (Object.keys(annotations).length === 0) delete template.metadata.annotations;
  return template;
}

/** The merge patch that gives a workload this template. */
export function templatePatch(template: V1PodTemplateSpec): object {
  const metadata = { annotations: { [RESTART_ANNOTATION]: ourPartsOf(template).restartedAt ?? null } };
  const { volumes, containers } = template.spec ?? {};
  return { spec: { template: { metadata, spec: { volumes, containers } } } };
}

export function podAndContainer(template: V1PodTemplateSpec): { pod: V1PodSpec; container: V1Container } {
  const container = coreDnsContainer(template.spec);
  if (!template.spec || !container) throw new UserError('its pods have no CoreDNS container');
  return { pod: template.spec, container };
}

function withEntry<T extends { name: string }>(list: readonly T[] = [], entry: T | undefined): T[] {
  const index = list.findIndex(({ name }) => name === VOLUME);
  return list.toSpliced(index < 0 ? list.length : index, 1, ...(entry ? [entry] : []));
}
