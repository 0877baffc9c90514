import { EGRESS_FLAG } from '../../../inspect/apiserver/egress.ts';
import { groupBy } from '../../../lib/collections.ts';
import { abridge, quote } from '../../../lib/text.ts';
import { KUBELET_DEADLINE_MS, type KubeletCall, type Reply } from '../../evidence/calls.ts';
import type { Evidence } from '../../evidence/evidence.ts';
import { type Check, count, type Finding, type Found, fail, listed, type Result, skip, warn } from '../check.ts';
import { egressSelector, explain } from './explain.ts';

const MAX_SITES_NAMED = 20;

export const kubeletReach: Check = {
  id: 'kubelet-reach',
  skipReason: ({ kubeletCalls }) => (kubeletCalls().length > 0 ? undefined : 'No node is Ready.'),
  probes: [failedCalls, offlineSites, notCalled, nothingProved],
  passed(evidence): string {
    const reached = callsThat('reached', evidence);
    const nodes = count(evidence.state().nodes.length, 'node');
    const sites = allSites(evidence).size;
    const inSites = sites > 0 ? `, in ${sitesOf(reached).size} of ${count(sites, 'site')}` : '';
    const names = listed(reached.map(({ node }) => node.name));
    return `kube-apiserver reached every kubelet that it called, on ${reached.length} of ${nodes}${inSites}: ${names}.`;
  },
};

function failedCalls(evidence: Evidence, earlier: readonly Result[]): Finding[] {
  const { carries } = evidence.state().tunnel;
  const reached = callsThat('reached', evidence);
  const works = {
    tunnel: reached.some(({ node }) => carries(node)),
    direct: reached.some(({ node }) => !carries(node)),
  };
  const selector = egressSelector(evidence);
  const egress = selector ? ` kube-apiserver has --${EGRESS_FLAG}=${quote(selector)}.` : '';
  // Those through the tunnel come first, since they are what users ask about.
  const calls = evidence.kubeletCalls().toSorted((a, b) => Number(carries(b.node)) - Number(carries(a.node)));
  const failures = calls.flatMap(({ node, result }) => {
    if (result.kind !== 'failed') return [];
    const { reply } = result;
    const [cause, fix] = explain({ evidence, earlier, node, reply, tunnelled: carries(node), works });
    const message = `The call to ${node.name}${node.offline ? ', which is not Ready,' : ''} failed: ${quoteReply(reply)}.${egress}`;
    return { ...fail(cause, message, fix), subject: `node/${node.name}`, site: node.site, node };
  });
  return withSummaries(failures, reached, allSites(evidence));
}

/** One summary for each cause. Sites in which no call worked come first, and then the cause that affects the most. */
function withSummaries(
  failures: (Finding & Pick<KubeletCall, 'node'>)[],
  reached: KubeletCall[],
  sites: Set<string>,
): Finding[] {
  const reachedSites = sitesOf(reached);
  const isInLostSite = ({ site = '' }: Finding): boolean => sites.has(site) && !reachedSites.has(site);
  const groups = [...groupBy(failures, (each) => `${each.cause} ${isInLostSite(each)}`).values()];
  groups.sort((a, b) => Number(isInLostSite(b[0])) - Number(isInLostSite(a[0])) || b.length - a.length);
  return groups.flatMap((group) => {
    const bySite = isInLostSite(group[0]);
    if (group.length === 1 && !bySite) return group;
    const names = [...new Set(group.flatMap(({ node }) => (bySite ? (node.site ?? []) : node.name)))].sort();
    const total = bySite ? count(sites.size, 'site') : count(reached.length + failures.length, 'called node');
    const summary = `${names.length} of ${total} cannot be reached: ${listed(names, MAX_SITES_NAMED)}.`;
    return group.map((finding) => ({ ...finding, summary }));
  });
}

/** One node that is offline is routine. A whole site is worth knowing of, and no call would show it. */
function offlineSites(evidence: Evidence): Finding[] {
  const [sites, called] = [allSites(evidence), sitesOf(evidence.kubeletCalls())];
  const offline = [...sites].filter((site) => !called.has(site)).sort();
  const summary = `${offline.length} of ${count(sites.size, 'site')} are offline: ${listed(offline, MAX_SITES_NAMED)}.`;
  const fix = "Check the site's power, and its network link to the control plane.";
  return offline.map((site) => {
    const finding = warn('site-offline', `No kubelet in ${site} reports that it is Ready.`, fix);
    return { ...finding, subject: `site/${site}`, site, summary };
  });
}

function notCalled({ kubeletCalls }: Evidence): Found[] {
  return kubeletCalls().map(({ node, result }) => {
    if (result.kind !== 'not-called') return undefined;
    return { ...skip(`${node.name} was not called: ${result.why}.`), subject: `node/${node.name}`, site: node.site };
  });
}

function nothingProved({ kubeletCalls, state }: Evidence): Found {
  const { nodes, tunnel } = state();
  const needsTunnel = nodes.some(tunnel.carries);
  const calls = kubeletCalls().filter(({ node }) => !needsTunnel || tunnel.carries(node));
  if (calls.length === 0) return skip('No tunnelled node is Ready, so the tunnel was not tried.');
  if (calls.some(({ result }) => result.kind !== 'no-pod')) return undefined;
  const names = listed(calls.map(({ node }) => node.name));
  return skip(`You can see no pod on ${names}, and only a pod's log shows that a kubelet is reached.`);
}

function quoteReply(reply: Reply): string {
  if (reply.kind === 'silence') return `no answer in ${KUBELET_DEADLINE_MS / 1000} s`;
  return abridge(reply.kind === 'error' ? reply.text : `HTTP ${reply.status} ${reply.text}`.trim());
}

function callsThat(kind: KubeletCall['result']['kind'], { kubeletCalls }: Evidence): KubeletCall[] {
  return kubeletCalls().filter(({ result }) => result.kind === kind);
}

function sitesOf(calls: readonly KubeletCall[]): Set<string> {
  return new Set(calls.flatMap(({ node }) => node.site ?? []));
}

/** None under --node: one node says little of its site. */
function allSites({ state }: Evidence): Set<string> {
  const { followed, nodes } = state();
  return new Set(followed ? [] : nodes.flatMap(({ site }) => site ?? []));
}
