// Looks up the names of the nodes and of etcd from this host, as the wired kube-apiserver would.
import { isIP } from 'node:net';
import { etcdHosts } from '../../../inspect/apiserver/apiserver-hosts.ts';
import { isLoopback } from '../../../lib/addresses.ts';
import { groupBy } from '../../../lib/collections.ts';
import { firstLabel } from '../../../lib/names.ts';
import { quote } from '../../../lib/text.ts';
import { TRUST_LABEL } from '../../../plan/snapshot.ts';
import type { Cause, Note } from '../causes.ts';
import { HOSTS_FILE, lookUpAt, ownName, type Resolve, resolverWith, takesQueries } from '../host/dns.ts';
import { containerOf } from '../manifest/wiring.ts';
import type { NodeNames } from './cluster-facts.ts';
import { isClusterIp } from './nameservers.ts';
import { listed, MAX_LISTED } from './notes.ts';
import type { WiringPlan } from './wiring-plan.ts';

const LOOKUPS_AT_ONCE = 50;
/** As many as a cluster has nodes. A longer file is a list of blocked sites. */
const MAX_HOSTS_NAMES = 5_000;
const ASK_PLAN = 'The command "plan" says why a name is not published, and how to fix that.';

export async function nameHazards(plan: WiringPlan, note: Note): Promise<Cause[]> {
  const wrong = await wrongNameserver(plan);
  if (wrong) return [wrong];
  if (!plan.cluster.nodes)
    note("warning: the nodes' records were not checked. That needs a --kubeconfig that may list Nodes.");
  const causes = [await movedEtcd(plan), await wrongHostsEntries(plan), await unresolvableNodes(plan, note)];
  return causes.flatMap((cause) => cause ?? []);
}

async function wrongNameserver({
  nameserver,
  knownAsOurs,
  cluster: { nodes = [] },
}: WiringPlan): Promise<Cause | undefined> {
  if (!(await takesQueries(nameserver))) {
    const message =
      `${nameserver} does not answer a DNS query from this host, so kubectl logs and exec could fail for every node. ` +
      'Check the address, and that our DNS pods are ready.';
    return { id: 'nameserver_silent', message };
  }
  const edge = nodes.filter(({ edgeWorker }) => edgeWorker);
  const readyCloud = nodes.filter(({ edgeWorker, ready }) => !edgeWorker && ready);
  // A site's DNS may know the nodes too, but at their own addresses. So does ours, while Raven's proxy is off.
  const needsTunnel = edge.length > 0 && !knownAsOurs;
  const isOurRecord = async ({ name, addresses }: NodeNames): Promise<boolean> => {
    const answer = await lookUpAt(nameserver, name);
    return answer.length > 0 && !(needsTunnel && overlap(answer, addresses));
  };
  const sample = [...edge.slice(0, LOOKUPS_AT_ONCE), ...readyCloud.slice(0, LOOKUPS_AT_ONCE)];
  if (sample.length === 0 || (await findSome(sample, isOurRecord)).length > 0) return undefined;
  const message =
    `${nameserver} ${needsTunnel ? 'sends no node to the tunnel' : "knows no node's name"}, so it does not have our ` +
    'records. Check that this is the address of our DNS. If it is, the command "plan" says what is published, and why.';
  return { id: 'nameserver_without_records', message };
}

/** A name can be lost with a search domain or a nameserver that is dropped, or get an answer of ours. */
async function movedEtcd({ etcdNames, record: { before, after }, host }: WiringPlan): Promise<Cause | undefined> {
  // With ours alone it is a hazard whatever the answer.
  if (etcdNames.length === 0 || after.nameservers?.length === 1) return undefined;
  const [resolveBefore, resolveAfter] = [resolverWith(before, host), resolverWith(after, host)];
  const changes = etcdNames.map(async (name) => {
    const [old, next] = await Promise.all([resolveBefore(name), resolveAfter(name)]);
    return old.length === 0 || overlap(old, next) ? [] : `${name} from ${old[0]} to ${next[0] ?? 'no address'}`;
  });
  const moved = (await Promise.all(changes)).flat();
  if (moved.length === 0) return undefined;
  const message =
    `kube-apiserver could lose etcd, since the wiring changes ${listed(moved)}. ` +
    "List that name with etcd's address in the pod's hostAliases.";
  return { id: 'etcd_unresolvable', message };
}

/** An entry is read before DNS is asked. Those for etcd must stay, whatever node has the same name. */
async function wrongHostsEntries({ nameserver, original, hostsEntries, cluster }: WiringPlan): Promise<Cause[]> {
  const etcd = etcdHosts(containerOf(original));
  const own = firstLabel(ownName());
  const nodesOf = cluster.nodes && groupBy(cluster.nodes, ({ hostname }) => hostname);
  const entriesOf = groupBy(hostsEntries, ({ name, address }) => {
    const isOwn = firstLabel(name) === own && (isLoopback(address) || !nodesOf);
    return isOwn || etcd.includes(name) || nodesOf?.has(name) === false ? undefined : name;
  });
  const published = new Set<string>();
  const wrong = await findSome([...entriesOf.keys()].slice(0, MAX_HOSTS_NAMES), async (name) => {
    const node = nodesOf?.get(name)?.[0];
    const answer = await lookUpAt(nameserver, name);
    if (answer.length > 0) published.add(name);
    // Without the Nodes, only a ClusterIP shows that a name is a tunnelled node's.
    if (!node && !answer.some((address) => isClusterIp(address, original, cluster))) return false;
    const right = node && !isTunnelled(node, answer) ? [...answer, ...node.addresses] : answer;
    // A cloud node that reports no IP address is known by its entry alone.
    if (right.length === 0 && !node?.edgeWorker) return false;
    return entriesOf.get(name)?.some(({ address }) => !right.includes(address)) === true;
  });
  return [...groupBy(wrong, (name) => (published.has(name) ? 'remove' : 'keep'))].map(([fix, names]) => {
    const fault =
      `Calls to ${listed(names)} would go to the wrong address: kube-apiserver finds another address in this host's ` +
      `${HOSTS_FILE} or the pod's hostAliases, and never asks DNS.`;
    const remove = 'Remove those names there, and from any tool that writes them, such as KubeKey.';
    // A kubelet may report any Hostname, also localhost or that of the API's load balancer.
    const keep = `Keep those entries while our DNS does not have the names. ${ASK_PLAN}`;
    return { id: 'hosts_entry', message: `${fault} ${fix === 'remove' ? remove : keep}`, onlyWarns: ['rewiring'] };
  });
}

async function unresolvableNodes(plan: WiringPlan, note: Note): Promise<Cause | undefined> {
  const { nameserver, cluster, record, host, hostsEntries } = plan;
  const known = new Set(['', ...hostsEntries.map(({ name }) => name)]);
  const nodes = cluster.nodes?.filter(({ ready, hostname }) => ready && !isIP(hostname) && !known.has(hostname)) ?? [];
  const resolve = resolverWith(record.after, host);
  const lost = await findSome(nodes, async ({ hostname }) => (await resolve(hostname)).length === 0);
  if (lost.length > 0) {
    const message =
      "Neither our DNS nor the host's nameservers resolve the Hostname of some Ready nodes, so kubectl logs and exec " +
      `would fail for at least these: ${listed(lost.map(withHostname))}. ${ASK_PLAN}`;
    return { id: 'node_unresolvable', message, onlyWarns: ['rewiring'] };
  }
  await warnOfDirectCalls(nodes, nameserver, resolve, note);
  return undefined;
}

/** These calls bypass the tunnel without the wiring too, so it makes nothing worse. */
async function warnOfDirectCalls(nodes: NodeNames[], nameserver: string, resolve: Resolve, note: Note): Promise<void> {
  const direct = await findSome(nodes, async (node) => {
    const answer = await lookUpAt(nameserver, node.name);
    return isTunnelled(node, answer) && !overlap(answer, await resolve(node.hostname));
  });
  if (direct.length === 0) return;
  note(
    "warning: calls still bypass the tunnel where only the host's nameservers know a node's Hostname: " +
      `${listed(direct.map(withHostname))}. ${ASK_PLAN} If the node is not trusted, and you know that it should have ` +
      `that name, run: kubectl label node NAME ${TRUST_LABEL}=true`,
  );
}

/** Our DNS knows the controller's settings, so its answer counts. A control-plane node is reached directly too. */
function isTunnelled(node: NodeNames, answer: readonly string[]): boolean {
  if (answer.length === 0) return node.edgeWorker;
  return !overlap(answer, node.addresses) && (node.edgeWorker || !node.controlPlane);
}

/** A lookup that fails can take seconds, so the search ends once it has more to show than there is room for. */
async function findSome<T>(items: readonly T[], matches: (item: T) => Promise<boolean>): Promise<T[]> {
  const found: T[] = [];
  for (let start = 0; start < items.length && found.length <= MAX_LISTED; start += LOOKUPS_AT_ONCE) {
    const batch = items.slice(start, start + LOOKUPS_AT_ONCE);
    const results = await Promise.all(batch.map(matches));
    found.push(...batch.filter((_, index) => results[index]));
  }
  return found;
}

function overlap(some: readonly string[], others: readonly string[]): boolean {
  return some.some((address) => others.includes(address));
}

function withHostname({ name, hostname }: NodeNames): string {
  return name === hostname ? name : `${name} (${quote(hostname)})`;
}
