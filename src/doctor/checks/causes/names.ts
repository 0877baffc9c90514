// The call did not get as far as the planned address.
import type { V1Pod } from '@kubernetes/client-node';
import { servesRecords } from '../../../inspect/coredns/dns-servers.ts';
import { titleOf, type Workload } from '../../../inspect/pods/programs.ts';
import { canonicalAddress } from '../../../lib/addresses.ts';
import { orElse } from '../../evidence/evidence.ts';
import { hasReadyPod, nameserverOf, ourNameservers, serverAt } from '../../evidence/nameservers.ts';
import { dialledName } from '../../evidence/nodes.ts';
import { overrideHostname, setupApiServer, startPods } from '../../fixes/fixes.ts';
import { titleOfApiServer } from '../shared.ts';
import { type Cause, type Failure, goError, partOf } from './failure.ts';

const lookupFails = goError(/^lookup \S+/);
/** Go goes on to the next nameserver after a refusal, a timeout or SERVFAIL, and names only the last one. */
const LAST_ASKED = /^lookup \S+ on \[?([\da-f.:]+?)\]?:53: /;
/** Of a CONNECT that a proxy refuses, Go gives only the words of the status. */
const PROXY_ERROR =
  /^proxyconnect |^(Forbidden|Not Found|Bad Gateway|Service Unavailable|Gateway Time-?out|Proxy Authentication Required)$/i;
const DIALLED = /^dial tcp \[?([\da-f.:]+?)\]?:\d+: /;

export const NAME_CAUSES: readonly Cause[] = [
  {
    reply: goError(PROXY_ERROR),
    says: () => 'it sends the call to the proxy in its HTTPS_PROXY',
    fix: ({ node }) =>
      `In kube-apiserver's environment, add ${node.name} and the other nodes' Hostnames, or their domain, to NO_PROXY. A CIDR there matches no name.`,
  },
  {
    reply: goError(/^No (agent|backend) available/i),
    says: () => 'its --egress-selector-config-file sends the call to Konnectivity, which has no agent for it',
    fix: () =>
      'Start the Konnectivity agents. Or, to use the tunnel, give the "cluster" entry of that file proxyProtocol: Direct.',
  },
  {
    reply: (reply) => lookupFails(reply) || reply.kind === 'silence',
    when: (failure) =>
      stoppedDns(failure) !== undefined &&
      (lookupFails(failure.reply) || !(failure.works.direct || failure.works.tunnel)),
    says: (failure) => `our DNS is down, since ${titleOf(stoppedDns(failure) as Workload)} has no ready pod for it`,
    fix: (failure) => startPods(failure.evidence, stoppedDns(failure) as Workload),
  },
  {
    reply: lookupFails,
    when: ({ evidence }) => orElse(() => ourNameservers(evidence).length === 0, false),
    says: () => 'DNS fails, and no Service is known to serve the records',
    fix: () => 'Fix the checks controller and dns-config first.',
  },
  {
    reply: goError(/^lookup .*(no such host|misbehaving)/),
    when: oursWasLast,
    says: () => 'DNS fails',
    fix: (failure) =>
      `Have every DNS replica behind ${partOf(failure, LAST_ASKED)} serve the node's Hostname: the checks above say what is missing.`,
  },
  {
    reply: lookupFails,
    when: oursWasLast,
    says: () => 'DNS fails',
    fix: (failure) => reachOurDns(partOf(failure, LAST_ASKED)),
  },
  {
    reply: lookupFails,
    when: (failure) => unwired(failure) !== undefined,
    says: (failure) => `DNS fails, since ${titleOfApiServer(unwired(failure) as V1Pod)} does not ask our DNS first`,
    fix: (failure) => setupApiServer(failure.evidence, unwired(failure)),
  },
  {
    reply: lookupFails,
    when: (failure) => usedNameservers(failure).length > 0,
    says: () => 'our DNS is down, cannot be reached, or lacks the name, so the lookup went on to the next nameserver',
    fix: (failure) => `Fix dns-answers if it fails. ${reachOurDns(usedNameservers(failure)[0] ?? '')}`,
  },
  {
    reply: lookupFails,
    says: () => 'DNS fails: either our DNS is down or cannot be reached, or kube-apiserver does not ask it',
    fix: () =>
      'See which nameserver kube-apiserver asks first. If it is ours, fix dns-answers and let the control plane reach it. If not, see docs/setup.md.',
  },
  {
    reply: goError(DIALLED),
    when: (failure) => missesPlan(failure) && (!failure.node.hasHostname || isAddress(dialledName(failure.node))),
    says: (failure) =>
      `it dials ${partOf(failure, DIALLED)} without DNS, since the node reports no name as its Hostname`,
    fix: ({ node }) => overrideHostname(node),
  },
  {
    reply: (reply) => reply.kind === 'error' && isAddress(reply.host),
    when: missesPlan,
    says: (failure) => `it dials ${partOf(failure, DIALLED)} without DNS, since it does not prefer Hostname`,
    fix: ({ evidence }) => setupApiServer(evidence, undefined),
  },
  {
    reply: goError(DIALLED),
    when: missesPlan,
    says: (failure) =>
      `it resolves ${dialledName(failure.node)} to ${partOf(failure, DIALLED)} and not ${planned(failure).join(', ')}, so /etc/hosts or another DNS server answers first, or a DNS replica is stale`,
    fix: ({ node }) =>
      `Fix dns-answers and apiserver-resolver if they fail. If not, remove ${dialledName(node)} from /etc/hosts on the control-plane hosts, and restart kube-apiserver.`,
  },
];

function apiServers({ evidence }: Failure): readonly V1Pod[] {
  return orElse(evidence.apiServers, []);
}

/** The DNS that kube-apiserver asks, if it has no ready pod. Where its pod does not show, any of ours might be that. */
function stoppedDns(failure: Failure): Workload | undefined {
  const { evidence } = failure;
  return orElse(() => {
    if (apiServers(failure).length === 0) {
      const servers = evidence.dnsServers().filter(servesRecords);
      return servers.some((server) => hasReadyPod(server, evidence)) ? undefined : servers[0]?.workload;
    }
    return apiServers(failure).flatMap((pod) => {
      const server = serverAt(nameserverOf(pod.spec, evidence), evidence);
      return server && !hasReadyPod(server, evidence, pod.spec?.nodeName) ? [server.workload] : [];
    })[0];
  }, undefined);
}

function oursWasLast(failure: Failure): boolean {
  return orElse(() => ourNameservers(failure.evidence), []).includes(partOf(failure, LAST_ASKED));
}

function unwired(failure: Failure): V1Pod | undefined {
  const { evidence } = failure;
  const isWired = (pod: V1Pod): boolean => ourNameservers(evidence).includes(nameserverOf(pod.spec, evidence) ?? '');
  return orElse(() => apiServers(failure).find((pod) => !isWired(pod)), undefined);
}

/** Those of ours that kube-apiserver asks first. */
function usedNameservers(failure: Failure): string[] {
  const { evidence } = failure;
  const used = (): (string | undefined)[] => apiServers(failure).map((pod) => nameserverOf(pod.spec, evidence));
  return orElse(() => ourNameservers(evidence).filter((address) => used().includes(address)), []);
}

function reachOurDns(address: string): string {
  return `Let the control plane reach our DNS at ${address}, port 53: a ClusterIP needs kube-proxy there, and a ready replica.`;
}

function planned({ evidence, node }: Failure): readonly string[] {
  const { records } = evidence.state().plan.records;
  return records.get(dialledName(node)) ?? records.get(node.name) ?? [];
}

function missesPlan(failure: Failure): boolean {
  const dialled = canonicalAddress(partOf(failure, DIALLED));
  return dialled !== undefined && planned(failure).length > 0 && !planned(failure).includes(dialled);
}

function isAddress(text: string): boolean {
  return canonicalAddress(text) !== undefined;
}
