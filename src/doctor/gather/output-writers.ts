import type { V1ConfigMap } from '@kubernetes/client-node';
import { type Claim, claimsOn, writerBetween } from '../../kube/field-managers.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import { PRODUCT } from '../../lib/product.ts';
import { DeadlineError, withDeadline } from '../../lib/time.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { OutputWriters } from '../evidence/evidence.ts';
import { CALL, Reader } from './reader.ts';

/** A watch needs a new connection, and waits for it behind the calls to kubelets. */
const OPEN_MS = 15_000;
const WATCH_MS = 1_500;

/** Our controller undoes another's write within milliseconds, so only a watch can see one. */
export async function watchOutput({ client }: Reader, settings: PlanSettings): Promise<OutputWriters> {
  const scope = { namespace: settings.namespace, name: settings.recordsConfigmap };
  const claimsOf = (output: V1ConfigMap): Claim[] => claimsOn(output, ['data', settings.recordsKey]);
  const { items, version: since } = await client.list(CONFIG_MAPS, scope, claimsOf, CALL);
  const claims = items.flat();
  let latest = claims;
  const others = new Set<string>();
  let isOpen = false;
  await withDeadline(OPEN_MS, undefined, (signal, restart) =>
    client.watch(CONFIG_MAPS, scope, {
      since,
      signal,
      onOpen() {
        isOpen = true;
        restart(WATCH_MS);
      },
      onEvent({ type, object }) {
        if (type === 'BOOKMARK') return;
        const writer = writerBetween(latest, claimsOf(object));
        if (writer !== undefined && writer !== PRODUCT) others.add(writer);
        latest = claimsOf(object);
      },
    }),
  ).catch((error: unknown) => {
    if (!(isOpen && error instanceof DeadlineError)) throw error;
  });
  return { claims, others: [...others] };
}
