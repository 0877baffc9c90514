import type { V1ConfigMap } from '@kubernetes/client-node';
import { type Claim, claimsOn, writerBetween } from '../../kube/field-managers.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import { PRODUCT } from '../../lib/product.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { OutputWriters } from '../evidence/evidence.ts';
import { CALL, Reader } from './reader.ts';

const WATCH_MS = 1_500;

/** Our controller undoes another's write within milliseconds, so only a watch can see one. */
export async function watchOutput({ client }: Reader, settings: PlanSettings): Promise<OutputWriters> {
  const scope = { namespace: settings.namespace, name: settings.recordsConfigmap };
  const claimsOf = (output: V1ConfigMap): Claim[] => claimsOn(output, ['data', settings.recordsKey]);
  const { items, version: since } = await client.list(CONFIG_MAPS, scope, claimsOf, CALL);
  const claims = items.flat();
  let latest = claims;
  const others = new Set<string>();
  const signal = AbortSignal.timeout(WATCH_MS);
  try {
    await client.watch(CONFIG_MAPS, scope, {
      since,
      signal,
      onOpen: () => undefined,
      onEvent({ type, object }) {
        if (type === 'BOOKMARK') return;
        const writer = writerBetween(latest, claimsOf(object));
        if (writer !== undefined && writer !== PRODUCT) others.add(writer);
        latest = claimsOf(object);
      },
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return { claims, others: [...others] };
}
