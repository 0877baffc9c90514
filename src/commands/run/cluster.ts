import { type Claim, claimsOn } from '../../kube/field-managers.ts';
import type { Reflector } from '../../kube/reflector.ts';
import type { KubeObject } from '../../kube/resources.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { type FactsOf, SOURCE_NAMES, SOURCES, type SourceName, toSnapshot } from '../../sources/table.ts';
import { type Input, watch } from '../../sources/watch.ts';
import type { Context } from './context.ts';

export const PORTS_PATH: readonly string[] = ['spec', 'ports'];

export function recordsPath({ recordsKey }: PlanSettings): readonly string[] {
  return ['data', recordsKey];
}

/** What we keep of an object that we write, besides the facts for the plan. */
export interface Provenance {
  readonly uid: string | undefined;
  /** On the fields that we write. */
  readonly claims: readonly Claim[];
}

type Caches = {
  readonly [Name in SourceName]: Reflector<
    KubeObject,
    FactsOf<Name> & (Name extends 'service' | 'output' ? Provenance : unknown)
  >;
};

/** A cache for each source. One that no writer needs is never started. */
export interface Cluster extends Caches {
  readonly recordInputs: readonly Input[];
  snapshot(): Snapshot;
}

export function watchCluster(context: Context): Cluster {
  const { settings } = context;
  const written: { [Name in SourceName]?: readonly string[] } = { service: PORTS_PATH, output: recordsPath(settings) };
  const entries = SOURCE_NAMES.map((name) => {
    const [source, path] = [SOURCES[name], written[name]];
    const select = (object: KubeObject): object => {
      const facts = source.toFacts(object, settings);
      return path ? { ...facts, uid: object.metadata?.uid, claims: claimsOn(object, path) } : facts;
    };
    return [name, watch(context, source.resource, source.scope(settings), select)];
  });
  const caches = Object.fromEntries(entries) as Caches;
  return {
    ...caches,
    recordInputs: SOURCE_NAMES.filter((name) => SOURCES[name].forRecords(settings)).map((name) => caches[name]),
    snapshot: () =>
      toSnapshot(settings, (name) =>
        Array.from<{ value: unknown }, unknown>(caches[name].entries.values(), ({ value }) => value),
      ),
  };
}
