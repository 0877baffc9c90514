// metrics-server calls kubelets too, with an address order and a resolver of its own.
import { ADDRESS_TYPES_FLAG, preferredAddressTypes } from '../../../inspect/apiserver/apiserver.ts';
import { addressesOf, servesRecords } from '../../../inspect/coredns/dns-servers.ts';
import { shellWords } from '../../../inspect/pods/command-line.ts';
import { resolverOf, searchDomainsOf } from '../../../inspect/pods/pod-dns.ts';
import { objectOf, type Program, titleOf } from '../../../inspect/pods/programs.ts';
import { quote } from '../../../lib/text.ts';
import type { Evidence } from '../../evidence/evidence.ts';
import { hostResolverOf, nameserverOf, ourNameservers } from '../../evidence/nameservers.ts';
import { jsonPatch } from '../../fixes/fixes.ts';
import { setFlags } from '../../fixes/set-flags.ts';
import { about, type Check, type Found, listed, warn } from '../check.ts';

export const scrapers: Check = {
  id: 'scrapers',
  skipReason: ({ scrapers: found, state }) =>
    found().length > 0 && !state().allNodes.some(state().tunnel.carries) ? 'No node is tunnelled.' : undefined,
  probes: [
    (evidence) => evidence.scrapers().map((each) => about(objectOf(each.workload), missesTunnel(each, evidence))),
  ],
  passed({ scrapers: found }): string {
    const titles = listed(found().map(({ workload }) => titleOf(workload)));
    return titles ? `${titles} prefers Hostname.` : 'No metrics-server runs.';
  },
};

function missesTunnel(scraper: Program, evidence: Evidence): Found {
  const { workload, container } = scraper;
  const args = shellWords(container);
  // It has the same flag as kube-apiserver, with the same default.
  const types = preferredAddressTypes({ args });
  const prefersName = types[0] === 'Hostname';
  const nameserver = nameserverOf(workload.pod, evidence);
  const resolver = resolverOf(workload.pod);
  // Outside the host's network, a host resolver's address is the pod's own loopback.
  const isOutOfReach = !workload.pod.hostNetwork && nameserver === hostResolverOf(evidence)?.hostAddress;
  const resolves = ourNameservers(evidence).includes(nameserver ?? '') && !isOutOfReach;
  const mayResolve = resolver === 'cluster' && !isKnownCoreDns(nameserver, evidence);
  if (prefersName && (resolves || mayResolve)) return undefined;

  const fault = prefersName
    ? `asks ${resolver === 'host' ? "its host's nameserver" : nameserver}, where it does not find the records`
    : `has ${quote(types[0] ?? '')} before Hostname in --${ADDRESS_TYPES_FLAG}`;
  // Turning verification off is the operator's decision, so no fix does it.
  const skipsTls = args.some((word) => /^--kubelet-insecure-tls(=true)?$/.test(word));
  const note = skipsTls
    ? ''
    : " It also needs --kubelet-insecure-tls, unless the tunnel's certificate names the nodes.";
  const order = [...new Set(['Hostname', ...types])].join();
  const flags = prefersName ? [] : setFlags(scraper, { [ADDRESS_TYPES_FLAG]: order });
  // Names without a resolver that knows them would cost it the cloud nodes too.
  const dns = resolves ? [] : useOurDns(scraper, evidence);
  const fix =
    flags && dns
      ? jsonPatch(evidence, workload.namespace, objectOf(workload), [...flags, ...dns])
      : `Give it a nameserver that serves the records, and then --${ADDRESS_TYPES_FLAG}=${order} (see docs/install.md).`;
  return warn('scraper-misses-tunnel', `${titleOf(workload)} ${fault}.${note}`, fix);
}

function isKnownCoreDns(address: string | undefined, { dnsServers, services }: Evidence): boolean {
  const known = dnsServers().filter(({ records }) => records.state !== 'unknown');
  return known.some((server) => addressesOf(server, services()).includes(address ?? ''));
}

/** Only the chart's DNS will do: it passes cluster names on, and a pod cannot reach a host resolver. */
function useOurDns({ workload }: Program, { dnsServers, services, settings }: Evidence): object[] | undefined {
  const [nameserver] = dnsServers()
    .filter((server) => server.ours && servesRecords(server) && server.workload.hostAddress === undefined)
    .flatMap((server) => addressesOf(server, services()));
  if (nameserver === undefined) return undefined;
  const searches = [...new Set(searchDomainsOf(workload.pod, workload.namespace, settings.clusterDomain))];
  const dnsConfig = { ...workload.pod.dnsConfig, nameservers: [nameserver], searches };
  return [
    { op: 'add', path: '/spec/template/spec/dnsPolicy', value: 'None' },
    { op: 'add', path: '/spec/template/spec/dnsConfig', value: dnsConfig },
  ];
}
