// Whether kube-apiserver needs DNS to start, and whether its nameserver can answer by then.
import type { V1Pod } from '@kubernetes/client-node';
import { normalizeName } from '../../lib/names.ts';
import { capped } from '../../lib/text.ts';
import { apiServerContainer } from './apiserver.ts';
import { etcdHosts } from './apiserver-hosts.ts';

const MAX_NAMES_SHOWN = 5;

type HostsFile = readonly { readonly name: string }[];

/** The names of etcd that only DNS answers. `hostsFile` has the entries of the host's /etc/hosts, where known. */
export function etcdNamesInDns(pod: V1Pod, hostsFile: HostsFile = []): string[] {
  const container = apiServerContainer(pod);
  const aliases = (pod.spec?.hostAliases ?? []).flatMap(({ hostnames }) => hostnames ?? []).map(normalizeName);
  const known = new Set(['localhost', ...aliases, ...hostsFile.map(({ name }) => name)]);
  return container ? etcdHosts(container).filter((name) => !known.has(name)) : [];
}

/** The harm of asking this ClusterIP first, if there is any. It completes the sentence "kube-apiserver ...". */
export function bootHazard(pod: V1Pod, clusterIp: string, hostsFile?: HostsFile): string | undefined {
  const names = etcdNamesInDns(pod, hostsFile);
  if (names.length === 0) return undefined;
  return (
    `finds etcd by name (${capped(names, MAX_NAMES_SHOWN).join(', ')}) and asks the Service at ${clusterIp} first. ` +
    'That address drops packets until an API server runs, so kube-apiserver may not start after a reboot.'
  );
}
