import type { V1ObjectReference } from '@kubernetes/client-node';
import type { Reflector } from '../kube/cache/reflector.ts';
import { type Claim, claimsOn } from '../kube/field-managers.ts';
import type { KubeObject } from '../kube/resources.ts';
import type { PlanSettings } from '../plan/settings.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import {
  type FactsOf,
  SOURCE_NAMES,
  SOURCES,
  type SourceName,
  toSnapshot,
  WITHOUT_DISCOVERY,
} from '../sources/table.ts';
import { type Input, watch } from '../sources/watch.ts';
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

type Written = 'service' | 'output';
type Cache<Name extends SourceName> = Reflector<
  KubeObject,
  FactsOf<Name> & (Name extends Written ? Provenance : unknown)
>;

/** A cache for each source. One that no writer needs is never started. */
export interface Caches extends Readonly<{ [Name in SourceName]: Cache<Name> }> {
  readonly recordInputs: readonly Input[];
  snapshot(): Snapshot;
  /** What Events about the records refer to. */
  outputReference(): V1ObjectReference;
}

export function watchSources(context: Context): Caches {
  const { settings } = context;
  const written: { [Name in SourceName]?: readonly string[] } = { service: PORTS_PATH, output: recordsPath(settings) };
  const forRecords = SOURCE_NAMES.filter(
    (name) => SOURCES[name].forRecords(settings) && !(name === 'output' && settings.hostsFileOnly),
  );

  const cacheOf = (name: SourceName): Reflector<KubeObject, object> => {
    const [{ resource, scope, protects, toFacts }, path] = [SOURCES[name], written[name]];
    const select = (object: KubeObject): object => {
      const facts = toFacts(object, settings);
      return path ? { ...facts, uid: object.metadata?.uid, claims: claimsOn(object, path) } : facts;
    };
    return watch(context, resource, scope(settings), select, protects && WITHOUT_DISCOVERY);
  };
  const caches = Object.fromEntries(SOURCE_NAMES.map((name) => [name, cacheOf(name)])) as {
    [Name in SourceName]: Cache<Name>;
  };

  return {
    ...caches,
    recordInputs: forRecords.map((name) => caches[name]),
    snapshot: () => toSnapshot(settings, (name) => caches[name].values),
    outputReference(): V1ObjectReference {
      const { apiVersion, kind } = SOURCES.output.resource;
      return { apiVersion, kind, ...SOURCES.output.scope(settings), uid: caches.output.only?.value.uid };
    },
  };
}
