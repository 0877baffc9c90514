// The inputs of the plan. The watches, the one-time read, `plan --from` and the read rights all follow from this table.
import type { Access } from '../kube/errors.ts';
import { CONFIG_MAPS, type KubeObject, NODES, type Resource, type Scope, SERVICES } from '../kube/resources.ts';
import { PROFILES } from '../plan/profiles.ts';
import { type PlanSettings, syncsPorts } from '../plan/settings.ts';
import { configFacts, nodeFacts, outputFacts, type Snapshot, serviceFacts } from '../plan/snapshot.ts';

export interface Source<T extends KubeObject = KubeObject, Facts = unknown> {
  readonly resource: Resource<T>;
  /** With a name, the snapshot gets that one object. With none, it gets a list. */
  readonly scope: (settings: PlanSettings) => Scope;
  /** Whether the records are planned from it. */
  readonly forRecords: (settings: PlanSettings) => boolean;
  readonly forPorts?: true;
  /** If we may not read it, we plan without it. */
  readonly optional?: true;
  toFacts(this: void, object: T, settings: PlanSettings): Facts;
}

export type SourceName = Exclude<keyof Snapshot, 'remembered'>;
type Item<T> = T extends readonly (infer Facts)[] ? Facts : T;
export type FactsOf<Name extends SourceName> = Item<NonNullable<Snapshot[Name]>>;

export const SOURCES: { readonly [Name in SourceName]: Source<KubeObject, FactsOf<Name>> } = {
  nodes: { resource: NODES, scope: () => ({}), forRecords: () => true, toFacts: nodeFacts },
  service: {
    resource: SERVICES,
    scope: ({ namespace, tunnelService: name }) => ({ namespace, name }),
    forRecords: ({ tunnelAddress }) => typeof tunnelAddress === 'string',
    forPorts: true,
    toFacts: serviceFacts,
  },
  config: {
    resource: CONFIG_MAPS,
    scope: ({ namespace, tunnelConfig: name }) => ({ namespace, name }),
    forRecords: ({ profile }) => PROFILES[profile].tunnelsBy === 'switch',
    forPorts: true,
    toFacts: configFacts,
  },
  output: {
    resource: CONFIG_MAPS,
    scope: ({ namespace, recordsConfigmap: name }) => ({ namespace, name }),
    forRecords: () => true,
    toFacts: outputFacts,
  },
};

export const SOURCE_NAMES = Object.keys(SOURCES) as SourceName[];

/** The others are never read, and so need no rights. */
export function neededSources(settings: PlanSettings): SourceName[] {
  return SOURCE_NAMES.filter(
    (name) => SOURCES[name].forRecords(settings) || (SOURCES[name].forPorts && syncsPorts(settings)),
  );
}

/** What the controller needs in order to watch a source. */
export function readRights({ resource, scope }: Source, settings: PlanSettings): Access[] {
  const { namespace, name } = scope(settings);
  return ['list', 'watch'].map((verb) => ({ verb, resource, namespace, name }));
}

/** `factsOf` gives the facts of each object that a source has, or undefined where it was not read. */
export function toSnapshot(
  settings: PlanSettings,
  factsOf: (name: SourceName) => readonly unknown[] | undefined,
): Snapshot {
  const entries = neededSources(settings).map((name) => {
    const facts = factsOf(name);
    return [name, SOURCES[name].scope(settings).name === undefined ? facts : facts?.[0]];
  });
  return Object.fromEntries(entries) as Snapshot;
}
