// kube-apiserver may ask us first for every name, so no node may have one that it needs for something else.
import type { PlanSettings } from '../settings.ts';
import type { ApiServerFacts, Snapshot } from '../snapshot.ts';

export interface Protection {
  /** Completes the sentence "It is not published: ...". */
  readonly why: string;
  /** Whether the name may be a control-plane node's own, as where etcd runs on that node. */
  readonly mayBeControlPlane: boolean;
}

/** Says why a name is protected, or undefined where it is not. */
export type ProtectedNames = (name: string) => Protection | undefined;

type Inputs = Omit<Snapshot, 'service' | 'config' | 'output'>;

export function findProtectedNames(snapshot: Inputs, settings: PlanSettings): ProtectedNames {
  const { validatingWebhooks = [], mutatingWebhooks = [] } = snapshot;
  const apiServers = [...trustedApiServers(snapshot), ...(snapshot.formerApiServers ?? [])];
  const listed = settings.protectedNames.flat();
  const protect = (names: readonly string[], why: string): [string, string][] => names.map((name) => [name, why]);
  const exact = new Map([
    ...protect(listed, 'it is in --protected-names'),
    ...[...validatingWebhooks, ...mutatingWebhooks].flatMap(({ hosts }) => protect(hosts, "it is a webhook's host")),
    ...apiServers.flatMap(({ hosts }) => protect(hosts, "it is a host in kube-apiserver's flags")),
  ]);
  const listedSuffixes = listed.filter((name) => name.startsWith('*.')).map((pattern) => pattern.slice(1));
  const serviceSuffixes = ['.svc', `.svc.${settings.clusterDomain}`];
  const searchSuffixes = [...new Set(apiServers.flatMap((pod) => pod.searchDomains))].sort().map((name) => `.${name}`);

  const whyNeeded = (name: string): string | undefined =>
    exact.get(name) ?? (endsWithAny(name, listedSuffixes) ? 'it is in --protected-names' : undefined);

  return (name) => {
    if (name === 'localhost') return { why: 'it is localhost', mayBeControlPlane: false };
    if (endsWithAny(name, serviceSuffixes)) {
      return { why: "it is a Service's name", mayBeControlPlane: false };
    }
    let why = whyNeeded(name);
    // kube-apiserver finds `etcd-1` by asking for `etcd-1.corp.example` too.
    for (const suffix of searchSuffixes) if (name.endsWith(suffix)) why ??= whyNeeded(name.slice(0, -suffix.length));
    return why === undefined ? undefined : { why, mayBeControlPlane: true };
  };
}

function endsWithAny(name: string, suffixes: readonly string[]): boolean {
  for (const suffix of suffixes) if (name.endsWith(suffix)) return true;
  return false;
}

/** Any kubelet can create a mirror pod on its own node, so only the pods on control-plane nodes count. */
export function trustedApiServers({
  nodes,
  apiServersByComponent = [],
  apiServersByApp = [],
}: Inputs): ApiServerFacts[] {
  if (apiServersByComponent.length + apiServersByApp.length === 0) return [];
  const controlPlane = new Set(nodes.filter((node) => node.controlPlane).map((node) => node.name));
  const pods = [...apiServersByComponent, ...apiServersByApp].filter((pod) => controlPlane.has(pod.nodeName));
  // A pod may have both labels.
  return [...new Map(pods.map((pod) => [pod.name, pod])).values()];
}

/**
 * The pods among `known` that are gone from a control-plane node which has no new one yet. The kubelet deletes the
 * mirror pod at each change of its manifest, and kube-apiserver needs its names most just then.
 */
export function formerApiServers(known: readonly ApiServerFacts[], snapshot: Inputs): ApiServerFacts[] {
  const served = new Set(trustedApiServers(snapshot).map((pod) => pod.nodeName));
  const unserved = known.filter((pod) => !served.has(pod.nodeName));
  return trustedApiServers({ nodes: snapshot.nodes, apiServersByComponent: unserved });
}
