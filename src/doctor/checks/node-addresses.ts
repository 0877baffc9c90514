import { searchDomainsOf } from '../../inspect/pods/pod-dns.ts';
import { canonicalAddress, sameAddresses } from '../../lib/addresses.ts';
import { groupBy } from '../../lib/collections.ts';
import { quote } from '../../lib/text.ts';
import type { ProblemReason } from '../../plan/problems.ts';
import { UNINITIALIZED_TAINT } from '../../plan/snapshot.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { type ExaminedNode, lookupName } from '../evidence/nodes.ts';
import { kubectl } from '../fixes/fixes.ts';
import type { Cause } from './causes.ts';
import { about, type Check, count, type Found, fail, warn } from './check.ts';

const CAUSE_OF: Partial<Record<ProblemReason, Cause>> = {
  no_node_address: 'node-no-address',
  unroutable_node_address: 'node-no-address',
  name_protected: 'name-protected',
  name_taken: 'name-protected',
  tunnel_bypassed: 'no-hostname',
  edge_selector_unmatched: 'edge-selector',
  hostname_refused: 'hostname-not-published',
};

/** A node that waits for its addresses has no other fault yet. */
const ofEachNode = (probe: (node: ExaminedNode, evidence: Evidence) => Found) => (evidence: Evidence) =>
  evidence.state().nodes.map((node) => about(`node/${node.name}`, uninitialized(node) ?? probe(node, evidence)));

export const nodeAddresses: Check = {
  id: 'node-addresses',
  skipReason: ({ state }) => (state().nodes.length > 0 ? undefined : 'The cluster has no node.'),
  probes: [planProblems, ...[noInternalIp, unpublishedHostname, shadowedByService].map(ofEachNode)],
  passed({ state }): string {
    const { followed, nodes, tunnel } = state();
    if (!followed)
      return `Each of ${count(nodes.length, 'node')} has a record, ${nodes.filter(tunnel.carries).length} tunnelled.`;
    return `${followed.name} is called as ${lookupName(followed)}, ${tunnel.carries(followed) ? 'through the tunnel' : 'directly'}.`;
  },
};

/** The plan's own rules, for the chosen nodes. */
function planProblems(evidence: Evidence): Found[] {
  const { plan, allNodes, nodes, tunnel } = evidence.state();
  const chosen = new Set(nodes.filter((node) => !node.uninitialized));
  const byName = new Map(allNodes.map((node) => [node.name, node]));
  const uses = allNodes.flatMap((node) => (tunnel.carries(node) ? [] : node.addresses.map((ip) => ({ node, ip }))));
  const byAddress = groupBy(uses, ({ ip }) => ip);
  return plan.records.problems.map(({ reason, subject, cause: message, fix }) => {
    if (reason === 'no_tunnel_address') return undefined;
    if (reason === 'shared_node_address') {
      const users = (byAddress.get(subject) ?? []).map(({ node }) => node);
      if (!users.some((node) => chosen.has(node))) return undefined;
      // A machine that is gone often leaves its Node behind, and its address to the next one. That harms nobody.
      const finding = users.filter((node) => !node.offline).length > 1 ? fail : warn;
      return about(`address/${subject}`, finding('shared-address', message, fix));
    }
    const onThisCluster = fix.replace(': kubectl', () => `: ${kubectl(evidence, undefined)}`);
    const finding = fail(CAUSE_OF[reason] ?? 'plan-problem', message, onThisCluster);
    const node = byName.get(subject);
    if (!node) return finding;
    return chosen.has(node) ? about(`node/${subject}`, finding) : undefined;
  });
}

function uninitialized(node: ExaminedNode): Found {
  if (!node.uninitialized) return undefined;
  const message = `Node ${node.name} has no address yet, and has the taint ${UNINITIALIZED_TAINT}.`;
  return fail('node-uninitialized', message, 'Wait. If it lasts, read the log of the cloud-controller-manager.');
}

function noInternalIp(node: ExaminedNode, { state }: Evidence): Found {
  if (!state().tunnel.carries(node) || node.internalAddresses.length > 0) return undefined;
  const fix = `Start the kubelet of ${node.name} with --node-ip set to the node's own address.`;
  return fail('node-no-address', `Node ${node.name} has no InternalIP, so the tunnel server refuses it.`, fix);
}

/** The plan takes these two settings as meant, and reports no problem. */
function unpublishedHostname({ hostname, name }: ExaminedNode, { state, settings }: Evidence): Found {
  if (hostname === undefined || canonicalAddress(hostname) !== undefined) return undefined;
  const { records, problems } = state().plan.records;
  if (sameAddresses(records.get(hostname) ?? [], records.get(name) ?? [])) return undefined;
  if (problems.some(({ subject }) => subject === name)) return undefined;
  const why = settings.hostnameAliases === 'none' ? '--hostname-aliases is none' : 'a --host-alias has taken the name';
  const message = `The Hostname ${quote(hostname)} of node ${name} is not published: ${why}.`;
  return fail('hostname-not-published', message, `Change that flag, or make ${name} report its name as its Hostname.`);
}

/** Search domains are tried first, so `edge-1` finds a Service edge-1 nearby, and `edge-1.eu` one in namespace eu. */
function shadowedByService(node: ExaminedNode, { serviceNames, settings, apiServers, state }: Evidence): Found {
  const name = lookupName(node);
  const service = [`${name}.kube-system`, `${name}.${settings.namespace}`, name].find((full) =>
    serviceNames().has(full),
  );
  if (service === undefined || !state().ownsName(node)) return undefined;
  const affectsApiServer = orElse(apiServers, [])
    .flatMap(({ spec }) => searchDomainsOf(spec, 'kube-system', settings.clusterDomain))
    .some((domain) => `${name}.${domain.replace(/\.$/, '')}` === `${service}.svc.${settings.clusterDomain}`);
  const title = `Service ${service.split('.').reverse().join('/')}`;
  const [finding, who] = affectsApiServer ? [fail, 'kube-apiserver'] : [warn, 'A pod'];
  const message = `${who} searches the cluster's domains first, and finds ${title} in place of node ${node.name}.`;
  return finding('service-shadows-node', message, `Rename the node, or ${title} if nothing depends on its name.`);
}
