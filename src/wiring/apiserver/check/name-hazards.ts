// Looks up the names of the nodes and of etcd from this host, as the wired kube-apiserver would.
import { isIP } from 'node:net';
import { etcdNamesInDns } from '../../../inspect/apiserver/boot-hazard.ts';
import { validAddresses } from '../../../lib/addresses.ts';
import { groupBy } from '../../../lib/collections.ts';
import { firstLabel, isHostName } from '../../../lib/names.ts';
import { quote } from '../../../lib/text.ts';
import type { Cause, Note } from '../causes.ts';
import { ask, HOSTS_FILE, type HostsEntry, hostsEntries, ownName, silentNameservers } from '../host/dns.ts';
import type { Wiring } from '../manifest/wiring.ts';
import { type DialledNode, isClusterIp } from './nameservers.ts';
import type { WiringPlan } from './plan.ts';

const LOOKUPS_AT_ONCE = 50;
/** A lookup that fails can take seconds, so the search ends once it has more than these to show. */
const MAX_SHOWN = 20;
/** As many as a cluster has nodes. A longer file is a list of blocked sites. */
const MAX_HOSTS_NAMES = 5_000;

export async function nameHazards(plan: WiringPlan, note: Note): Promise<Cause[]> {
  const { nameserver, original, hostsFile, cluster } = plan;
  if ((await silentNameservers([nameserver])).length > 0) {
    const message =
      `${nameserver} does not answer a DNS query from this host, so kubectl logs and exec could fail for every node. ` +
      'Check the address, and that our DNS pods are ready.';
    return [{ id: 'nameserver_silent', message }];
  }
  if (!cluster.nodes)
    note("warning: the nodes' names were not checked. That needs a --kubeconfig that may list Nodes.");
  const aliases = (original.spec?.hostAliases ?? []).flatMap(({ ip, hostnames }) => hostsEntries(ip, hostnames ?? []));
  return [
    await lostEtcd(plan),
    await shadowedNodes(plan, hostsFile, `this host's ${HOSTS_FILE}`),
    await shadowedNodes(plan, aliases, "the pod's hostAliases"),
    await unresolvableNodes(plan, [...hostsFile, ...aliases]),
  ].filter((cause) => cause !== undefined);
}

/** An entry is read before DNS is asked, and so takes the node's calls past the tunnel. */
async function shadowedNodes(
  plan: WiringPlan,
  entries: readonly HostsEntry[],
  where: string,
): Promise<Cause | undefined> {
  const { nameserver, original, cluster } = plan;
  const entriesOf = groupBy(entries, ({ name }) => (isHostName(name) ? name : undefined));
  const nodesOf = cluster.nodes && groupBy(cluster.nodes, ({ hostname }) => hostname);
  const names = [...entriesOf.keys()].filter(
    (name) => nodesOf?.has(name) ?? firstLabel(name) !== firstLabel(ownName()),
  );

  const shadowed = await findSome(names.slice(0, MAX_HOSTS_NAMES), async (name) => {
    const answer = await ask(nameserver, name);
    const ours = typeof answer === 'string' ? [] : answer;
    if (entriesOf.get(name)?.every(({ address }) => ours.includes(address))) return false;
    const node = nodesOf?.get(name)?.[0];
    return node ? isTunnelled(node, ours) : ours.some((address) => isClusterIp(address, original, cluster));
  });
  if (shadowed.length === 0) return undefined;
  const message =
    `Calls to ${shown(shadowed)} would miss the tunnel: kube-apiserver finds them in ${where}, and never asks DNS. ` +
    'Remove those names there, and from any tool that writes them, such as KubeKey.';
  return { id: 'hosts_entry', message };
}

/** Our DNS knows the controller's settings, so its answer counts. A control-plane node is reached directly too. */
function isTunnelled(node: DialledNode, answer: readonly string[]): boolean {
  if (answer.length === 0) return node.labelledEdge;
  return !answer.some((address) => node.addresses.includes(address)) && (node.labelledEdge || !node.controlPlane);
}

async function unresolvableNodes(
  { cluster, record }: WiringPlan,
  entries: readonly HostsEntry[],
): Promise<Cause | undefined> {
  if (!cluster.nodes) return undefined;
  const resolves = await resolverWith(record.after);
  const known = new Set(entries.map(({ name }) => name));
  const looksUp = ({ ready, hostname }: DialledNode): boolean =>
    ready && hostname !== '' && !isIP(hostname) && !known.has(hostname);
  const lost = await findSome(
    cluster.nodes.filter(looksUp),
    async ({ hostname }) => !(isHostName(hostname) && (await resolves(hostname))),
  );
  if (lost.length === 0) return undefined;
  const names = lost.map(({ name, hostname }) => (name === hostname ? name : `${name} (${quote(hostname)})`));
  const message =
    `Neither our DNS nor the host's nameservers resolve the Hostname of these Ready nodes, so kubectl logs and exec ` +
    `would fail for them: ${shown(names)}. The command "plan" says why a name is not published, and how to fix that.`;
  return { id: 'node_unresolvable', message };
}

/** A name can be lost with a search domain or a nameserver that is dropped, or behind an answer of ours. */
async function lostEtcd({
  original,
  record: { before, after },
  host,
  hostsFile,
}: WiringPlan): Promise<Cause | undefined> {
  const names = etcdNamesInDns(
    original,
    hostsFile.map(({ name }) => name),
  );
  // With ours alone it is a hazard whatever the answer.
  if (names.length === 0 || after.nameservers?.length === 1) return undefined;
  const inherited = before.dnsPolicy === 'None' ? undefined : host;
  const [resolved, resolves] = await Promise.all([
    resolverWith({
      nameservers: validAddresses([...(inherited?.nameservers ?? []), ...(before.nameservers ?? [])]),
      searches: [...(inherited?.searches ?? []), ...(before.searches ?? [])],
    }),
    resolverWith(after),
  ]);
  const lost = await findSome(names, async (name) => !(await resolves(name)) && (await resolved(name)));
  if (lost.length === 0) return undefined;
  const message =
    `kube-apiserver would no longer resolve the name of etcd (${shown(lost)}). ` +
    "Write that name in full in its flags, or list it in the pod's hostAliases.";
  return { id: 'etcd_unresolvable', message };
}

/** Tells whether Go's resolver would find a name with these settings. */
async function resolverWith({ nameservers = [], searches = [] }: Wiring): Promise<(name: string) => Promise<boolean>> {
  const silent = await silentNameservers(nameservers);
  const answering = nameservers.filter((address) => !silent.includes(address));
  // With no search domain, Go searches that of the host's own name.
  const domains = searches.length > 0 ? searches : (/(?<=\.).+/.exec(ownName()) ?? []);
  return async (name) => {
    for (const candidate of [name, ...domains.map((domain) => `${name}.${domain}`)]) {
      for (const nameserver of answering) {
        const answer = await ask(nameserver, candidate);
        if (typeof answer !== 'string') return true;
        if (answer === 'unknown') break;
      }
    }
    return false;
  };
}

async function findSome<T>(items: readonly T[], matches: (item: T) => Promise<boolean>): Promise<T[]> {
  const found: T[] = [];
  for (let start = 0; start < items.length && found.length <= MAX_SHOWN; start += LOOKUPS_AT_ONCE) {
    const batch = items.slice(start, start + LOOKUPS_AT_ONCE);
    const results = await Promise.all(batch.map(matches));
    found.push(...batch.filter((_, index) => results[index]));
  }
  return found;
}

function shown(names: readonly string[]): string {
  return names.slice(0, MAX_SHOWN).join(', ') + (names.length > MAX_SHOWN ? ' and more' : '');
}
