import { sleep } from '../../lib/time.ts';
import { retry } from '../backoff.ts';
import type { WatchEvent } from '../client.ts';
import type { KubeObject } from '../resources.ts';
import type { ListerOptions } from './lister.ts';

/** Most lists are done by then, and the gap watch costs as much as one. */
const WAIT_MS = 10_000;

/**
 * Keeps a slow list from holding up the changes that an expired watch missed. A watch from version "0" begins with every
 * object in one reply, but in no order and with no deletions. If it fails, the list still brings the same changes.
 */
export async function watchGap<T extends KubeObject>(
  { client, resource, scope }: ListerOptions<T, unknown>,
  signal: AbortSignal,
  onObject: (object: T) => void,
): Promise<void> {
  const onEvent = ({ type, object }: WatchEvent<T>): void => {
    if (type === 'ADDED' || type === 'MODIFIED') onObject(object);
  };
  const watch = (): Promise<void> => client.watch(resource, scope, { since: '0', signal, onEvent });
  await sleep(WAIT_MS, signal);
  await retry(watch, { attempts: 3, signal }).catch(() => undefined);
}
