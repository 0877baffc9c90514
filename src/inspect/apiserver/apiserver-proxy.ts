// Whether HTTPS_PROXY takes kube-apiserver's calls to kubelets. A CIDR in NO_PROXY covers addresses, but never a name.
import type { V1Container, V1EnvVar } from '@kubernetes/client-node';
import { isHostName } from '../../lib/names.ts';
import { capped } from '../../lib/text.ts';
import { KUBELET_PORT } from '../openyurt/openyurt.ts';
import { hostsInFlags } from './apiserver-hosts.ts';

const MAX_ENTRIES_SHOWN = 20;

interface ProxiedCalls {
  /** As the pod spells it. Its value can hold a password, and is left out. */
  readonly variable: string;
  /** The node names that go to the proxy. Empty if no names were given. */
  readonly names: readonly string[];
  /** False where NO_PROXY may yet cover the nodes: its value is not in the pod, or their names were not given. */
  readonly certain: boolean;
  readonly fix: string;
}

/** Undefined if there is no proxy, or NO_PROXY exempts the names. Without names, only `*` is known to exempt them. */
export function proxiedCalls(container: V1Container, nodeNames?: readonly string[]): ProxiedCalls | undefined {
  const [proxy, noProxy] = [variableOf(container, 'HTTPS_PROXY'), variableOf(container, 'NO_PROXY')];
  const entries = (noProxy?.value ?? '').split(',').map((entry) => entry.trim().toLowerCase());
  if (!proxy || entries.includes('*')) return undefined;
  const isProxied = (name: string): boolean => name !== 'localhost' && !entries.some((entry) => exempts(entry, name));
  const names = nodeNames?.map((name) => name.toLowerCase()).filter((name) => isHostName(name) && isProxied(name));
  if (names?.length === 0) return undefined;

  const additions = names ? capped(entriesFor(names, hostsInFlags(container)), MAX_ENTRIES_SHOWN).join(',') : undefined;
  const fix =
    `In kube-apiserver's environment, add ${additions ?? "the nodes' names or their domain"} to ` +
    `${noProxy?.name ?? 'NO_PROXY'}, and keep its other entries. New nodes need an entry too. ` +
    `Or remove ${proxy.name} there, if kube-apiserver needs no proxy to reach an OIDC issuer or a webhook.`;
  const certain = !proxy.valueFrom && !noProxy?.valueFrom && (names !== undefined || !entries.some(mayCoverNodes));
  return { variable: proxy.name, names: names ?? [], certain, fix };
}

/** The usual entries do not: addresses, CIDRs, localhost and the names of Services. */
function mayCoverNodes(entry: string): boolean {
  const name = entry.replace(/^\*?\.|:\d+$/g, '');
  return isHostName(name) && !/^localhost$|(^|\.)(svc|cluster\.local)$/.test(name);
}

/** Go takes the upper-case variable, or else the lower-case one. An empty one counts as not set. */
function variableOf({ env }: V1Container, name: string): V1EnvVar | undefined {
  return [name, name.toLowerCase()]
    .map((spelling) => env?.findLast((variable) => variable.name === spelling))
    .find((variable) => Boolean(variable?.value) || Boolean(variable?.valueFrom));
}

/** `a.example` matches that name and those under it. `.a.example` and `*.a.example` match only those under it. */
function exempts(entry: string, name: string): boolean {
  const [host = '', port] = entry.replace(/^\*\./, '.').split(':');
  if (host === '' || (port && port !== String(KUBELET_PORT))) return false;
  return host.startsWith('.') ? name.endsWith(host) : `.${name}`.endsWith(`.${host}`);
}

/** A domain covers later nodes too. It is not offered where it would take another host off the proxy. */
function entriesFor(names: readonly string[], otherHosts: readonly string[]): string[] {
  const entryFor = (name: string): string => {
    const domain = /\..+\..+/.exec(name)?.[0];
    return domain && !otherHosts.some((host) => host.endsWith(domain)) ? domain : name;
  };
  return [...new Set(names.map(entryFor))];
}
