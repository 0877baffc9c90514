import type { V1Pod } from '@kubernetes/client-node';
import { apiServerContainer, preferredAddressTypes } from '../../../inspect/apiserver/apiserver.ts';
import { bootHazard } from '../../../inspect/apiserver/boot-hazard.ts';
import { resolverOf } from '../../../inspect/pods/pod-dns.ts';
import { titleOf } from '../../../inspect/pods/programs.ts';
import { canonicalAddress } from '../../../lib/addresses.ts';
import { normalizeName } from '../../../lib/names.ts';
import { type Evidence, podsOf, tunnelledResults } from '../../evidence/evidence.ts';
import { hostResolverOf, nameserverOf, ourNameservers, serverAt } from '../../evidence/nameservers.ts';
import { lookupName } from '../../evidence/nodes.ts';
import { setupApiServer, startPods } from '../../fixes/fixes.ts';
import { type Check, count, type Found, fail, listed, skip, warn } from '../check.ts';
import { podDown } from '../pods.ts';
import { hasIptablesMode, ofEachPod, skipReason, titleOfPod } from './pods.ts';

export const apiserverResolver: Check = {
  id: 'apiserver-resolver',
  skipReason,
  probes: [otherNameserver, noHostResolver, serviceBeforeEtcd, shadowingAlias].map(ofEachPod),
  passed: ({ apiServers }) => `Our DNS is the first nameserver of ${count(apiServers().length, 'kube-apiserver pod')}.`,
};

function otherNameserver(pod: V1Pod, evidence: Evidence): Found {
  const ours = ourNameservers(evidence);
  if (ours.length === 0) return skip('No Service is known to serve the records.');
  const used = nameserverOf(pod.spec, evidence);
  if (used !== undefined && ours.includes(used)) return undefined;
  const asks = { own: used, cluster: "the cluster's DNS", host: "its host's nameserver" }[resolverOf(pod.spec)];
  const message = `${titleOfPod(pod)} asks ${asks} first, and our DNS is at ${ours[0]}.`;
  const fix = setupApiServer(evidence, pod);
  // With Hostname first, a lookup comes before iptables. Only a call shows that the site's own DNS knows the nodes.
  const looksUp = preferredAddressTypes(apiServerContainer(pod) ?? {})[0] === 'Hostname';
  const resolves = resolverOf(pod.spec) !== 'own' && tunnelledResults(evidence).some(({ kind }) => kind === 'reached');
  if (!hasIptablesMode(pod, evidence) || (looksUp && !resolves)) return fail('wrong-nameserver', message, fix);
  return warn('wrong-nameserver', `${message} It relies on the tunnel server's iptables mode on that host.`, fix);
}

function noHostResolver(pod: V1Pod, evidence: Evidence): Found {
  const host = pod.spec?.nodeName;
  const resolver = hostResolverOf(evidence);
  if (!resolver || host === undefined) return undefined;
  const local = podsOf(evidence, resolver).find(({ node }) => node === host);
  if (local?.ready) return undefined;
  // Until kube-apiserver asks it, nothing is lost.
  const status = nameserverOf(pod.spec, evidence) === resolver.hostAddress ? 'fail' : 'warn';
  if (local) return { ...podDown(evidence, resolver, local), status };
  const lacksLabel = evidence.state().allNodes.some(({ name, controlPlane }) => name === host && !controlPlane);
  // Any kubelet can make a pod that looks like kube-apiserver, and the label brings trust.
  const fix = lacksLabel
    ? `If ${host} is a control-plane host, give it the label node-role.kubernetes.io/control-plane, which the host resolver needs. If not, find out who made the pod ${pod.metadata?.name}.`
    : startPods(evidence, resolver);
  return { ...fail('host-resolver-down', `${titleOf(resolver)} has no pod on ${host}.`, fix), status };
}

function serviceBeforeEtcd(pod: V1Pod, evidence: Evidence): Found {
  const used = nameserverOf(pod.spec, evidence);
  const server = serverAt(used, evidence);
  const hazard = used && server && server.workload.hostAddress === undefined && bootHazard(pod, used);
  if (!hazard) return undefined;
  const fix = hostResolverOf(evidence)
    ? setupApiServer(evidence, pod)
    : 'Set hostResolver.enabled=true in the chart, and run doctor again. Or name etcd by its IP addresses.';
  return warn('boot-hazard', `${titleOfPod(pod)} ${hazard}`, fix);
}

function shadowingAlias(pod: V1Pod, { state }: Evidence): Found {
  const aliases = (pod.spec?.hostAliases ?? []).flatMap(({ ip, hostnames = [] }) =>
    hostnames.map((name) => ({ address: canonicalAddress(ip) ?? '', name: normalizeName(name) })),
  );
  const shadowing = aliases.filter(({ name }) =>
    state().nodes.some((node) => lookupName(node) === name && state().ownsName(node)),
  );
  const wrong = shadowing.find(({ name, address }) => !state().plan.records.records.get(name)?.includes(address));
  const alias = wrong ?? shadowing[0];
  if (!alias) return undefined;
  const message = `The hostAliases of ${titleOfPod(pod)} give ${alias.name} the address ${alias.address}, which is ${wrong ? 'wrong' : 'right only for now'}.`;
  const fix = `Remove ${listed(shadowing.map(({ name }) => name))} from hostAliases in that host's kube-apiserver.yaml.`;
  return (wrong ? fail : warn)('hosts-entry', message, fix);
}
