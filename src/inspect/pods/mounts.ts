// Where a file that a container sees comes from.
import { posix } from 'node:path';
import type { V1ConfigMapProjection, V1Container, V1PodSpec } from '@kubernetes/client-node';

export interface VolumeFile {
  readonly volume: string;
  /** From the root of the volume. */
  readonly path: string;
  /** The kubelet never updates what is mounted with `subPath`. */
  readonly bySubPath: boolean;
}

export interface ConfigMapKey {
  readonly name: string;
  readonly key: string;
}

/** The data of ConfigMaps, by their names. */
export type ConfigMapData = ReadonlyMap<string, Readonly<Record<string, string>>>;

export interface ConfigMapFile extends ConfigMapKey {
  /** Absolute, in the container. */
  readonly path: string;
  readonly text: string;
}

export function absolutePath({ workingDir = '/' }: V1Container, file: string): string {
  return posix.resolve('/', workingDir, file);
}

/** Undefined for a file that is part of the image. */
export function volumeFile(container: V1Container, file: string): VolumeFile | undefined {
  const absolute = absolutePath(container, file);
  const [innermost] = (container.volumeMounts ?? [])
    .map((mount) => ({ mount, below: posix.relative(posix.resolve('/', mount.mountPath), absolute) }))
    .filter(({ below }) => below.split('/')[0] !== '..')
    .sort((a, b) => a.below.length - b.below.length);
  if (!innermost) return undefined;
  const { name, subPath = '' } = innermost.mount;
  return { volume: name, path: posix.join(subPath, innermost.below), bySubPath: subPath !== '' };
}

/** The ConfigMap keys that this file may come from: a projected volume puts several ConfigMaps in one folder. */
export function keysAt(pod: V1PodSpec, container: V1Container, containerPath: string): ConfigMapKey[] {
  const file = volumeFile(container, containerPath);
  if (!file) return [];
  return configMapsIn(pod, file.volume).flatMap(({ name = '', items }) => {
    const key = items?.length ? items.find(({ path }) => posix.normalize(path) === file.path)?.key : file.path;
    return key === undefined ? [] : [{ name, key }];
  });
}

export function isKeyAt(pod: V1PodSpec, container: V1Container, path: string, wanted: ConfigMapKey): boolean {
  return keysAt(pod, container, path).some(({ name, key }) => name === wanted.name && key === wanted.key);
}

export function mountedConfigMaps(pod: V1PodSpec): string[] {
  return (pod.volumes ?? []).flatMap(({ name }) => configMapsIn(pod, name)).flatMap(({ name }) => name ?? []);
}

/** The files that a container gets from these ConfigMaps. */
export function filesIn(pod: V1PodSpec, container: V1Container, configMaps: ConfigMapData): ConfigMapFile[] {
  return [...configMaps].flatMap(([name, data]) =>
    Object.entries(data).flatMap(([key, text]) =>
      pathsOfKey(pod, container, { name, key }).map((path) => ({ name, key, text, path })),
    ),
  );
}

/** Where a container sees a ConfigMap's key. */
export function pathsOfKey(pod: V1PodSpec, container: V1Container, wanted: ConfigMapKey): string[] {
  return (container.volumeMounts ?? []).flatMap(({ name, mountPath, subPath = '' }) =>
    configMapsIn(pod, name).flatMap(({ name: configMap, items }) => {
      const path = items?.length ? items.find(({ key }) => key === wanted.key)?.path : wanted.key;
      if (configMap !== wanted.name || path === undefined) return [];
      const below = posix.relative(`/${subPath}`, `/${path}`);
      return below.split('/')[0] === '..' ? [] : [posix.resolve('/', mountPath, below)];
    }),
  );
}

function configMapsIn(pod: V1PodSpec, volumeName: string): V1ConfigMapProjection[] {
  const volume = pod.volumes?.find(({ name }) => name === volumeName);
  const sources = volume?.projected?.sources?.map((source) => source.configMap) ?? [volume?.configMap];
  return sources.filter((source) => source !== undefined);
}
