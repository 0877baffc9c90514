// What the user should know about a new wiring, though it stops nothing.
import type { V1Pod } from '@kubernetes/client-node';
import { nameserversOf } from '../../../inspect/apiserver/apiserver.ts';
import { resolverOf } from '../../../inspect/pods/pod-dns.ts';
import { capped, quote } from '../../../lib/text.ts';
import { OTHER_WAYS } from '../causes.ts';
import type { Patched } from '../manifest/manifest.ts';
import { MAX_SEARCHES, MAX_SEARCHES_LENGTH, type ResolvConf } from '../manifest/resolver.ts';

export const MAX_LISTED = 20;

/** The programs that write the manifest again by themselves, and what shows them in its path or content. */
const REWRITERS: readonly (readonly [string, RegExp])[] = [
  ['RKE2', /\/rancher\/rke2\/|rancher\/hardened-kubernetes/],
  ['Talos', /talos\.dev\/config-version|\/system\/secrets\/kubernetes\/kube-apiserver/],
  ['kOps', /dns\.alpha\.kubernetes\.io\/internal|kops\.k8s\.io|\/kops\/kube-apiserver-healthcheck/],
];

type Message = string | false | undefined;

/** Completes the sentence "It is ...". */
export function whyEditWillNotLast(path: string, pod: V1Pod): string | undefined {
  if (pod.metadata?.annotations?.['kubernetes.io/config.mirror'] !== undefined) {
    return "a copy of a mirror pod. Run this on each control-plane host, with the file in the kubelet's static-pod folder";
  }
  const [name] = REWRITERS.find(([, pattern]) => pattern.test(`${path} ${JSON.stringify(pod)}`)) ?? [];
  return name && `${name}'s, and ${name} writes it again. For what to do instead, ${OTHER_WAYS}`;
}

export function notesFor(plan: Patched, host: ResolvConf, toDrop: readonly string[]): string[] {
  const { before, after } = plan.record;
  return [
    ...aboutNameservers(plan, host, toDrop),
    ...aboutSearchDomains(plan),
    resolverOf(plan.original.spec) === 'cluster' &&
      "warning: the pod no longer asks the cluster's DNS, and loses the cluster's search domains. If a flag or a webhook's " +
        "url names a Service, list that name and its ClusterIP in the pod's hostAliases.",
    before.kubeletCa !== after.kubeletCa && "warning: kube-apiserver no longer verifies the kubelets' certificates.",
  ].filter((message) => typeof message === 'string');
}

function aboutNameservers(plan: Patched, host: ResolvConf, toDrop: readonly string[]): Message[] {
  const { original, currentNameservers, record, surplusNameservers } = plan;
  const asked = record.after.nameservers ?? [];
  const [ours = '', ...fallbacks] = asked;
  const own = nameserversOf(original);
  const dropped = currentNameservers.filter(
    (address) => !asked.includes(address) && !surplusNameservers.includes(address),
  );
  const kept = own.filter((address) => fallbacks.includes(address) && !host.nameservers.includes(address));
  const unknown = toDrop.filter((address) => !own.includes(address) && !host.nameservers.includes(address));
  return [
    fallbacks.length > 0
      ? `kube-apiserver asks ${ours}, and while that is down ${fallbacks.join(' and ')}.`
      : `warning: the host has no other nameserver, so kube-apiserver resolves nothing while ${ours} is down.`,
    dropped.length > 0 && `It no longer asks ${listed(dropped)}.`,
    ...kept.map(
      (address) =>
        `${address} stays, since the pod lists it. If that is yurt-tunnel-dns or is gone, give --drop-nameserver ${address}.`,
    ),
    surplusNameservers.length > 0 &&
      `warning: a resolver uses at most three nameservers, which leaves no room for ${listed(surplusNameservers)}.`,
    ...unknown.map((address) => `warning: --drop-nameserver ${address} is not among kube-apiserver's nameservers.`),
  ];
}

function aboutSearchDomains({ droppedSearches: { cluster, invalid, surplus } }: Patched): Message[] {
  const dropped = (domains: readonly string[], why: string): Message =>
    domains.length > 0 &&
    `warning: dropped the search domain${domains.length > 1 ? 's' : ''} ${listed(domains.map(quote))}: ${why}`;
  const fix = 'If etcd or another host is found through one of them, write its name in full.';
  return [
    dropped(cluster, `there a Service could answer for a node's name. ${fix}`),
    dropped(invalid, `the kubelet would refuse the pod. ${fix}`),
    dropped(
      surplus,
      `older kubelets take ${MAX_SEARCHES} domains and ${MAX_SEARCHES_LENGTH} characters at most. ` +
        'If etcd or another host is found through one of them, give --resolv-conf a file that lists it earlier.',
    ),
  ];
}

export function listed(items: readonly string[]): string {
  return capped(items, MAX_LISTED).join(', ');
}
