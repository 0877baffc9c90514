// The inputs of the plan. The watches, the one-time read, `plan --from` and the read rights all follow from this table.
import type { Access } from '../kube/errors.ts';
import {
  CONFIG_MAPS,
  type KubeObject,
  MUTATING_WEBHOOKS,
  NODES,
  PODS,
  type Resource,
  type Scope,
  SERVICES,
  VALIDATING_WEBHOOKS,
} from '../kube/resources.ts';
import { PROFILES } from '../plan/profiles.ts';
import { type PlanSettings, syncsPorts } from '../plan/settings.ts';
import { configFacts, nodeFacts, outputFacts, type Snapshot, serviceFacts } from '../plan/snapshot.ts';
import { apiServerFacts, webhookFacts } from './needed-hosts.ts';

export interface Source<T extends KubeObject = KubeObject, Facts = unknown> {
  readonly resource: Resource<T>;
  /** With a name, the snapshot gets that one object. With none, it gets a list. */
  readonly scope: (settings: PlanSettings) => Scope;
  /** Whether the records are planned from it. */
  readonly forRecords: (settings: PlanSettings) => boolean;
  readonly forPorts?: true;
  /** The names that it protects. `run` publishes nothing without it, but a command that only looks may warn and go on. */
  readonly protects?: string;
  toFacts(this: void, object: T, settings: PlanSettings): Facts;
}

export type SourceName = Exclude<keyof Snapshot, 'kept' | 'neededBefore'>;
type Item<T> = T extends readonly (infer Facts)[] ? Facts : T;
export type FactsOf<Name extends SourceName> = Item<NonNullable<Snapshot[Name]>>;

const API_SERVERS = {
  resource: PODS,
  forRecords: (settings: PlanSettings) => settings.discoverProtectedNames,
  protects: "the hosts in kube-apiserver's flags, such as etcd's",
  toFacts: apiServerFacts,
};
const WEBHOOKS = {
  scope: () => ({}),
  forRecords: (settings: PlanSettings) => settings.discoverProtectedNames,
  protects: 'the hosts of webhooks',
  toFacts: webhookFacts,
};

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
  apiServersByComponent: {
    ...API_SERVERS,
    scope: () => ({ namespace: 'kube-system', labelSelector: 'component=kube-apiserver' }),
  },
  apiServersByApp: {
    ...API_SERVERS,
    scope: () => ({ namespace: 'kube-system', labelSelector: 'k8s-app=kube-apiserver' }),
  },
  validatingWebhooks: { ...WEBHOOKS, resource: VALIDATING_WEBHOOKS },
  mutatingWebhooks: { ...WEBHOOKS, resource: MUTATING_WEBHOOKS },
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

export const WITHOUT_DISCOVERY =
  'Or list the hosts of etcd and of webhooks in --protected-names, and set --discover-protected-names=false.';

/** Says what a plan lacks without these sources of protected names. */
export function unavailableWarning(names: readonly SourceName[], settings: PlanSettings): string {
  const distinct = (textOf: (source: Source) => string | undefined): string[] => [
    ...new Set(names.flatMap((name) => textOf(SOURCES[name]) ?? [])),
  ];
  const resources = distinct(({ resource, scope }) => {
    const { namespace } = scope(settings);
    return namespace === undefined ? resource.plural : `${resource.plural} in ${namespace}`;
  }).join(', ');
  return (
    `Some names cannot be protected from nodes: ${distinct(({ protects }) => protects).join(', and ')}. ` +
    `Grant the verbs "list" and "watch" on ${resources}. ${WITHOUT_DISCOVERY}`
  );
}
