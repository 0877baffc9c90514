// What `status` says. It is also its JSON output, so add to it, but rename nothing.
import { isOfChart, objectOf, titleOf } from '../../inspect/pods/programs.ts';
import { UserError } from '../../lib/errors.ts';
import { normalizeName } from '../../lib/names.ts';
import { VERSION } from '../../lib/product.ts';
import { quote } from '../../lib/text.ts';
import { type Explanation, explainNames } from '../../plan/records/explain.ts';
import { parseHosts } from '../../plan/records/hosts.ts';
import { distinct, type Finding, fail } from '../checks/check.ts';
import { CHECKS, runChecks } from '../checks/checks.ts';
import { type ExaminedNode, namesOf } from '../evidence/nodes.ts';
import { kubectl } from '../fixes/fixes.ts';
import { type Host, judgeHosts } from './hosts.ts';
import type { StatusEvidence } from './read.ts';

/** These need calls to kubelets, or are not about names. */
const DOCTOR_ONLY = ['kubelet-reach', 'agent-address', 'scrapers'];

export interface Summary {
  readonly healthy: boolean;
  readonly client: { version: string };
  readonly controller: { deployment: string; version: string | null; replicas: number; readyReplicas: number } | null;
  readonly leader: string | null;
  readonly tunnel: { profile: string; addresses: readonly string[]; readyServers: number };
  readonly records: { names: number; tunnelledNodes: number; directNodes: number; nodesLeftOut: number; stale: number };
  readonly hosts: readonly Host[];
  /** Only those that were asked for. `published` is what the ConfigMap has for the name. */
  readonly nodes: readonly { node: string; names: (Explanation & { published: readonly string[] })[] }[];
  readonly problems: readonly Finding[];
}

export function summarize(all: StatusEvidence, names: readonly string[]): Summary {
  const { plan, snapshot, allNodes, nodes: selected, staleNames } = all.state();
  const chosen = names.length > 0 ? [...new Set(names.flatMap((name) => nodesNamed(name, allNodes)))] : selected;
  const state = { ...all.state(), nodes: chosen };
  const evidence = { ...all, state: () => state };

  const checks = CHECKS.filter(({ id }) => !DOCTOR_ONLY.includes(id));
  const found = runChecks(evidence, checks).flatMap(({ findings }) => findings);
  const { hosts, findings } = judgeHosts(evidence, adjustStatuses(found, allNodes));
  const problems = distinct([...findings, ...unfinishedRollouts(evidence)].filter(({ cause }) => cause));

  const workload = evidence.installation()?.workload;
  const { records, leftOut, routes } = plan.records;
  const leftOutNames = new Set(leftOut.map(({ node }) => node));
  const named = allNodes.filter(({ name }) => !leftOutNames.has(name));
  const tunnelledNodes = named.filter(state.tunnel.carries).length;
  const published = parseHosts(snapshot.output?.text ?? '');
  return {
    healthy: problems.every(({ status }) => status !== 'fail'),
    client: { version: VERSION },
    controller: workload
      ? {
          deployment: `${workload.namespace}/${workload.name}`,
          version: workload.podLabels['app.kubernetes.io/version'] ?? null,
          replicas: workload.replicas ?? 0,
          readyReplicas: workload.readyReplicas,
        }
      : null,
    leader: evidence.lease().renewed ? evidence.lease().holder : null,
    tunnel: {
      profile: evidence.settings.profile,
      addresses: routes.tunnel.addresses,
      readyServers: evidence.tunnelEndpoints().length,
    },
    records: {
      names: records.size,
      tunnelledNodes,
      directNodes: named.length - tunnelledNodes,
      nodesLeftOut: leftOut.length,
      stale: staleNames.length,
    },
    hosts,
    nodes: (chosen === allNodes ? [] : chosen).map((node) => ({
      node: node.name,
      names: explainNames(node, plan.records).map((each) => ({ ...each, published: published.get(each.name) ?? [] })),
    })),
    problems,
  };
}

/** Where status judges otherwise than doctor. */
function adjustStatuses(findings: readonly Finding[], nodes: readonly ExaminedNode[]): Finding[] {
  const offline = new Set(nodes.filter((node) => node.offline).map(({ name }) => `node/${name}`));
  return findings.map((finding) => {
    // With no call, nothing shows that the other pods make up for it.
    if (finding.cause === 'pod-down') return { ...finding, status: 'fail' };
    // Nothing reaches a node that is not Ready, whatever its name.
    return finding.status === 'fail' && offline.has(finding.subject ?? '') ? { ...finding, status: 'warn' } : finding;
  });
}

/** An error of kubectl names a node by its Hostname, so that is accepted too. */
function nodesNamed(text: string, nodes: readonly ExaminedNode[]): ExaminedNode[] {
  const found = nodes.filter((node) => namesOf(node).includes(normalizeName(text.trim())));
  if (found.length === 0) throw new UserError(`the cluster has no node ${quote(text)}.`);
  return found;
}

/** Just after an upgrade, the old pods are still ready. */
function unfinishedRollouts(evidence: StatusEvidence): Finding[] {
  const rolling = evidence.workloads().filter((workload) => isOfChart(workload) && !workload.isUpdated);
  return rolling.map((workload) => {
    const fix = `If that lasts, run: ${kubectl(evidence, workload.namespace, 'describe', objectOf(workload))}`;
    const finding = fail('rollout-unfinished', `${titleOf(workload)} is being rolled out.`, fix);
    return { ...finding, subject: objectOf(workload) };
  });
}
