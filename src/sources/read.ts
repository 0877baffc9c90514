// Reads the sources once, for the commands that do not watch them.
import type { KubeClient, ReadOptions } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { PlanSettings } from '../plan/settings.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import { neededSources, SOURCES, type Source, type SourceName, toSnapshot } from './table.ts';

/** `known` holds the facts that the caller has read already. */
export async function readSnapshot(
  client: KubeClient,
  settings: PlanSettings,
  call?: ReadOptions,
  known: { readonly [Name in SourceName]?: readonly unknown[] } = {},
): Promise<Snapshot> {
  const read = async ({ resource, scope, toFacts }: Source): Promise<unknown[]> => {
    const { name, ...rest } = scope(settings);
    if (name === undefined)
      return (await client.list(resource, rest, (object) => toFacts(object, settings), call)).items;
    const object = await client.get(resource, { ...rest, name }, call);
    return object ? [toFacts(object, settings)] : [];
  };
  const reads = neededSources(settings).map(async (name) => {
    try {
      return [name, known[name] ?? (await read(SOURCES[name]))] as const;
    } catch (error) {
      if (SOURCES[name].protects && hasStatus(error, 403, 404)) return [name, undefined] as const;
      throw error;
    }
  });
  const facts = new Map(await Promise.all(reads));
  return toSnapshot(settings, (name) => facts.get(name));
}
