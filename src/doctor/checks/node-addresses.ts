import { POOL_LABEL } from '../../inspect/openyurt/openyurt.ts';
import { searchDomainsOf } from '../../inspect/pods/pod-dns.ts';
import { canonicalAddress, sameAddresses } from '../../lib/addresses.ts';
import { groupBy } from '../../lib/collections.ts';
import { quote } from '../../lib/text.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { dialledName, type ExaminedNode } from '../evidence/nodes.ts';
import { overrideHostname } from '../fixes/fixes.ts';
import { about, type Check, count, type Finding, fail, warn } from './check.ts';

type NodeProbe = (node: ExaminedNode, evidence: Evidence) => Finding | undefined;

const ofEachNode = (probe: NodeProbe) => (evidence: Evidence) =>
  evidence.state().nodes.map((node) => about(`node/${node.name}`, probe(node, evidence)));

export const nodeAddresses: Check = {
  id: 'node-addresses',
  skipReason: ({ state }) => (state().nodes.length > 0 ? undefined : 'The cluster has no node.'),
  probes: [
    noRecord,
    sharedAddress,
    ...[noInternalIp, dialledByAddress, unpublishedHostname, shadowedByService].map(ofEachNode),
  ],
  passed({ state }): string {
    const { followed, nodes, tunnel } = state();
    if (followed) {
      return `${followed.name} is dialled as ${dialledName(followed)}, ${tunnel.carries(followed) ? 'through the tunnel' : 'directly'}.`;
    }
    return `Every node can be dialled by name (${count(nodes.length, 'node')}, ${nodes.filter(tunnel.carries).length} tunnelled).`;
  },
};

function noInternalIp(node: ExaminedNode, { state }: Evidence): Finding | undefined {
  if (!state().tunnel.carries(node) || node.internalAddresses.length > 0) return undefined;
  const fix = `Start the kubelet of ${node.name} with --node-ip set to the node's own address.`;
  return fail(`Node ${node.name} has no InternalIP, so the tunnel server refuses it.`, fix);
}

function noRecord({ state }: Evidence): (Finding | undefined)[] {
  const { plan, nodes } = state();
  const names = new Set(nodes.map(({ name }) => name));
  return plan.records.problems
    .filter(({ reason, subject }) => ['no_node_address', 'name_protected'].includes(reason) && names.has(subject))
    .map(({ subject, cause, fix }) => about(`node/${subject}`, fail(cause, fix)));
}

/** A node that is gone often leaves its Node behind, and its address to the next machine. That harms nobody. */
function sharedAddress({ state, settings }: Evidence): (Finding | undefined)[] {
  const { plan, allNodes, nodes, tunnel } = state();
  const chosen = new Set(nodes);
  const uses = allNodes.flatMap((node) =>
    tunnel.carries(node) ? [] : node.addresses.map((address) => ({ node, address })),
  );
  const byAddress = groupBy(uses, ({ address }) => address);
  const byPool = settings.profile === 'raven' ? '' : ` From OpenYurt 1.7, the edge label follows from ${POOL_LABEL}.`;
  return plan.records.problems.flatMap(({ reason, subject, cause, fix }) => {
    const users = (reason === 'shared_node_address' && byAddress.get(subject)?.map(({ node }) => node)) || [];
    const finding = users.filter((node) => !node.offline).length > 1 ? fail : warn;
    return users.some((node) => chosen.has(node)) ? [about(`address/${subject}`, finding(cause, fix + byPool))] : [];
  });
}

/** That does no harm to a node that can be reached at its address. */
function dialledByAddress(node: ExaminedNode, { state }: Evidence): Finding | undefined {
  const address = canonicalAddress(dialledName(node));
  if (node.hasHostname && address === undefined) return undefined;
  const fault = address === undefined ? 'has no Hostname address' : `has the IP ${address} as its Hostname`;
  const fix = canonicalAddress(node.name)
    ? `Join ${node.name} again under a name that is not an IP address.`
    : overrideHostname(node);
  return state().tunnel.carries(node)
    ? fail(`Node ${node.name} ${fault}, so kube-apiserver dials its own address and misses the tunnel.`, fix)
    : warn(`Node ${node.name} ${fault}, so kube-apiserver dials it without DNS.`, fix);
}

function unpublishedHostname(node: ExaminedNode, { state, settings }: Evidence): Finding | undefined {
  const { hostname, name } = node;
  if (hostname === undefined || canonicalAddress(hostname) !== undefined) return undefined;
  const { records, problems } = state().plan.records;
  if (sameAddresses(records.get(hostname) ?? [], records.get(name) ?? [])) return undefined;
  const refusal = problems.find(({ reason, subject }) => reason === 'hostname_refused' && subject === name);
  const why = settings.hostnameAliases === 'none' ? '--hostname-aliases is none' : 'a --host-alias has taken the name';
  return fail(
    refusal?.cause ?? `The Hostname ${quote(hostname)} of node ${name} is not published: ${why}.`,
    overrideHostname(node),
  );
}

/** Search domains are tried first, so `edge-1` finds a Service edge-1 nearby, and `edge-1.eu` one in namespace eu. */
function shadowedByService(node: ExaminedNode, { serviceNames, settings, apiServers }: Evidence): Finding | undefined {
  const name = dialledName(node);
  const service = [`${name}.kube-system`, `${name}.${settings.namespace}`, name].find((full) =>
    serviceNames().has(full),
  );
  if (service === undefined) return undefined;
  const full = `${service}.svc.${settings.clusterDomain}`;
  const affectsApiServer = orElse(apiServers, []).some((pod) =>
    searchDomainsOf(pod.spec, 'kube-system', settings.clusterDomain).some(
      (domain) => `${name}.${domain.replace(/\.$/, '')}` === full,
    ),
  );
  const metadata = serviceNames().get(service);
  const title = `Service ${metadata?.namespace}/${metadata?.name}`;
  const shadows = `${title} shadows node ${node.name}`;
  return affectsApiServer
    ? fail(
        `${shadows}, since kube-apiserver searches the cluster's domains first.`,
        `Rename ${title}, or take the cluster's search domains from kube-apiserver with "setup apiserver".`,
      )
    : warn(`${shadows} for any pod that searches the cluster's domains first.`, `Rename ${title}.`);
}
