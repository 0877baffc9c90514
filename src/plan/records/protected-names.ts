// kube-apiserver may ask us first for every name, so no node may have one that it needs for something else.
import type { PlanSettings } from '../settings.ts';
import type { NeededName } from '../snapshot.ts';

/** kubeadm's issuer of tokens. It ends in the true cluster domain, also where --cluster-domain is wrong. */
const ISSUER = /^kubernetes\.default(\.svc\..+)$/;

export interface Protection {
  /** Completes the sentence "It is not published: ...". */
  readonly why: string;
  /** Whether the name may be a control-plane node's own, as where etcd runs on that node. */
  readonly mayBeControlPlane: boolean;
}

/** Says why a name is protected, or undefined where it is not. */
export type ProtectedNames = (name: string) => Protection | undefined;

export function findProtectedNames(
  needed: readonly NeededName[],
  webhookHosts: readonly string[],
  settings: PlanSettings,
): ProtectedNames {
  const listed = settings.protectedNames.flat();
  const neededAs = (kind: NeededName['kind']): string[] => needed.flatMap((one) => (one.kind === kind ? one.name : []));
  const protect = (names: readonly string[], why: string): [string, string][] => names.map((name) => [name, why]);
  const exact = new Map([
    ...protect(listed, 'it is in --protected-names'),
    ...protect(webhookHosts, "it is a webhook's host"),
    ...protect(neededAs('host'), "it is a host in kube-apiserver's flags"),
  ]);
  const listedSuffixes = listed.filter((name) => name.startsWith('*.')).map((pattern) => pattern.slice(1));
  const issuerSuffixes = neededAs('host').flatMap((host) => ISSUER.exec(host)?.[1] ?? []);
  const serviceSuffixes = ['.svc', `.svc.${settings.clusterDomain}`, ...issuerSuffixes];
  const searchSuffixes = [...new Set([...neededAs('search'), settings.clusterDomain])].sort().map((name) => `.${name}`);

  const whyNeeded = (name: string): string | undefined =>
    exact.get(name) ?? (endsWithAny(name, listedSuffixes) ? 'it is in --protected-names' : undefined);

  return (name) => {
    if (name === 'localhost') return { why: 'it is localhost', mayBeControlPlane: false };
    if (endsWithAny(name, serviceSuffixes)) return { why: "it is a Service's name", mayBeControlPlane: false };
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
