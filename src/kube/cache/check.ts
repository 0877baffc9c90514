// The one way to check a cache: list the metadata, compare the versions, and read in full only what differs.
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '../client.ts';
import { hasStatus } from '../errors.ts';
import type { Listed } from '../pager.ts';
import type { KubeObject, Resource, Scope } from '../resources.ts';
import type { Listing, Stamp, Store, Update } from './store.ts';

/** Where more objects differ, one list of all is less work for the server than a request for each. */
const MAX_SINGLE_READS = 20;

/** The objects that a cache mirrors. */
export interface Mirrored<T extends KubeObject, V> {
  readonly client: KubeClient;
  readonly resource: Resource<T>;
  /** Objects are keyed by name, so this must not span namespaces. */
  readonly scope: Scope;
  /** Cuts an object down to what is kept. Only a change to that is announced. */
  readonly select: (object: T) => V;
  readonly signal: AbortSignal;
}

export async function readAll<T extends KubeObject, V>(
  { client, resource, scope, select, signal }: Mirrored<T, V>,
  onProgress: () => void,
): Promise<Listing<V>> {
  const read = (object: T): Update<V> => toUpdate(object, select(object));
  const { items, version } = await client.list(resource, scope, read, { signal, onProgress });
  const updates = items.map((update) => ({ ...update, asOf: version }));
  return { version, names: new Set(items.map(({ name }) => name)), updates };
}

export async function readDifferences<T extends KubeObject, V>(
  mirrored: Mirrored<T, V>,
  store: Store<V>,
  onProgress: () => void,
): Promise<Listing<V>> {
  const { client, resource, scope, signal } = mirrored;
  const read = (object: T): [string, Stamp] => [nameOf(object), stampOf(object)];
  const { items, version } = await client.list(resource, scope, read, { signal, onProgress, metadataOnly: true });
  const missed = items.filter(([name, stamp]) => store.hasMissed(name, stamp, version));
  if (missed.length > MAX_SINGLE_READS) return await readAll(mirrored, onProgress);
  const updates = await Promise.all(missed.map(([name]) => readOne(mirrored, name)));
  return { version, names: new Set(items.map(([name]) => name)), updates };
}

/** After a restore of etcd, a kube-apiserver that was not restarted has other objects in its watch cache, forever. */
export async function watchCacheMatchesEtcd<T extends KubeObject, V>(mirrored: Mirrored<T, V>): Promise<boolean> {
  const { client, resource, scope, signal } = mirrored;
  const read = (object: KubeObject): string => `${nameOf(object)} ${stampOf(object).version}`;
  const listAt = (version: string): Promise<Listed<string>> =>
    client.list(resource, scope, read, { signal, metadataOnly: true, version });
  const cached = await listAt('0');
  try {
    return isDeepStrictEqual(cached.items.sort(), (await listAt(cached.version)).items.sort());
  } catch (error) {
    // etcd no longer has that version, so the server has not read it since long before.
    if (hasStatus(error, 410)) return false;
    throw error;
  }
}

/** A list by name, since we have no right to `get`. It also tells as of when a missing object is gone. */
async function readOne<T extends KubeObject, V>(
  { client, resource, scope, select, signal }: Mirrored<T, V>,
  name: string,
): Promise<Update<V>> {
  const read = (object: T): Update<V> => toUpdate(object, select(object));
  const { items, version } = await client.list(resource, { ...scope, name }, read, { signal, retry: true });
  return { name, entry: items.find((update) => update.name === name)?.entry, asOf: version };
}

/** With no value, the object was deleted. */
export function toUpdate<V>(object: KubeObject, value: V | undefined): Update<V> {
  const { version, writtenAt } = stampOf(object);
  return {
    name: nameOf(object),
    entry: value === undefined ? undefined : { version, writtenAt, value },
    asOf: version,
  };
}

function nameOf({ metadata }: KubeObject): string {
  return metadata?.name ?? '';
}

function stampOf({ metadata }: KubeObject): Stamp {
  let writtenAt = String(metadata?.creationTimestamp ?? '');
  for (const { time = '' } of metadata?.managedFields ?? []) if (String(time) > writtenAt) writtenAt = String(time);
  return { version: metadata?.resourceVersion ?? '', writtenAt };
}
