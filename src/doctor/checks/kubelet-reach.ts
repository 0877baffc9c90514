import { groupBy } from '../../lib/collections.ts';
import { truncate } from '../../lib/text.ts';
import { KUBELET_DEADLINE_MS, type KubeletCall, type Reply } from '../evidence/calls.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { siteOf } from '../evidence/sites.ts';
import { causeOf } from './causes/causes.ts';
import { toFailures } from './causes/failure.ts';
import { type Check, count, type Finding, fail, listed, skip, warn } from './check.ts';

const MAX_SITES_NAMED = 20;

export const kubeletReach: Check = {
  id: 'kubelet-reach',
  skipReason: ({ kubeletCalls }) => (kubeletCalls().length > 0 ? undefined : 'No node is Ready.'),
  probes: [failedCalls, offlineSites, notCalled, nothingProved],
  passed(evidence): string {
    const { nodes, tunnel } = evidence.state();
    const reached = callsThat('reached', evidence);
    const names = reached.map(({ node }) => `${node.name}${tunnel.carries(node) ? ' (tunnelled)' : ''}`);
    const sites = allSites(evidence).size;
    const inSites = sites > 0 ? `, in ${sitesOf(reached).size} of ${count(sites, 'site')}` : '';
    const noPod = callsThat('no-pod', evidence).length;
    const skipped = noPod > 0 ? ` It skipped ${count(noPod, 'node')} with no pod to ask about.` : '';
    return `kube-apiserver reached every kubelet that it called, on ${reached.length} of ${count(nodes.length, 'node')}${inSites}: ${listed(names)}.${skipped}`;
  },
};

/** One finding for each node, grouped by the cause and by whether the node's whole site fails. */
function failedCalls(evidence: Evidence): Finding[] {
  const reachedSites = sitesOf(callsThat('reached', evidence));
  const called = evidence.kubeletCalls().filter(({ result }) => ['reached', 'failed'].includes(result.kind)).length;
  const sites = allSites(evidence).size;
  const judged = toFailures(evidence).map((failure) => {
    const { node, site, reply } = failure;
    const cause = causeOf(failure);
    const target = `${node.name}${node.offline ? ', which is not Ready' : ''}`;
    const message = `kube-apiserver cannot reach ${target}: ${cause.says(failure)} (${quoteReply(reply)}).`;
    const lostSite = sites > 0 && site !== undefined && !reachedSites.has(site) ? site : undefined;
    return {
      cause,
      node,
      lostSite,
      finding: { ...fail(message, cause.fix(failure)), subject: `node/${node.name}`, site },
    };
  });

  const byCause = [...groupBy(judged, ({ cause }) => cause).values()];
  const groups = byCause.flatMap((same) => [...groupBy(same, ({ lostSite }) => lostSite === undefined).values()]);
  // Lost sites first, and then the cause that affects the most.
  const rank = (members: (typeof groups)[number]): number => members.length + (members[0].lostSite ? judged.length : 0);
  return groups
    .sort((a, b) => rank(b) - rank(a))
    .flatMap((members) => {
      const [{ finding: example, lostSite }] = members;
      if (members.length === 1 && !lostSite) return [example];
      const names = [...new Set(members.map((member) => member.lostSite ?? member.node.name))].sort();
      const scope = lostSite ? count(sites, 'site') : count(called, 'called node');
      const message = `${names.length} of ${scope} cannot be reached: ${listed(names, MAX_SITES_NAMED)}.`;
      const group = { ...example, message: `${message} For example, ${example.message}` };
      return members.map(({ finding }) => ({ ...finding, group }));
    });
}

/** One node that is offline is routine. A whole site is worth knowing of, and no call would show it. */
function offlineSites(evidence: Evidence): Finding[] {
  const sites = allSites(evidence);
  const called = sitesOf(evidence.kubeletCalls());
  const offline = [...sites].filter((site) => !called.has(site)).sort();
  const fix = "Check the site's power, and its network link to the control plane.";
  const names = listed(offline, MAX_SITES_NAMED);
  const group = warn(`No node is Ready in ${offline.length} of ${count(sites.size, 'site')}: ${names}.`, fix);
  return offline.map((site) => ({
    ...warn(`No node is Ready in site ${site}.`, fix),
    subject: `site/${site}`,
    site,
    group,
  }));
}

function notCalled({ kubeletCalls }: Evidence): Finding[] {
  return kubeletCalls().flatMap(({ node, site, result }) =>
    result.kind === 'not-called'
      ? [{ ...skip(`${node.name} was not called: ${result.why}.`), subject: `node/${node.name}`, site }]
      : [],
  );
}

function nothingProved({ kubeletCalls, state }: Evidence): Finding | undefined {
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
  return truncate(reply.kind === 'error' ? reply.text : `HTTP ${reply.status} ${reply.text}`.trim(), 300);
}

function callsThat(kind: KubeletCall['result']['kind'], { kubeletCalls }: Evidence): KubeletCall[] {
  return kubeletCalls().filter(({ result }) => result.kind === kind);
}

function sitesOf(calls: readonly KubeletCall[]): Set<string> {
  return new Set(calls.flatMap(({ site }) => site ?? []));
}

/** None under --node: one node says little of its site. */
function allSites({ state, settings }: Evidence): Set<string> {
  const { followed, nodes } = state();
  return new Set(followed ? [] : nodes.flatMap((node) => siteOf(node, settings.profile) ?? []));
}
