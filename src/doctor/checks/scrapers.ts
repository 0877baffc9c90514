// metrics-server calls kubelets too, with an address order and a resolver of its own.

import { ADDRESS_TYPES_FLAG, preferredAddressTypes } from '../../inspect/apiserver/apiserver.ts';
import { addressesOf, servesRecords } from '../../inspect/coredns/dns-servers.ts';
import { shellWords } from '../../inspect/pods/command-line.ts';
import { searchDomainsOf } from '../../inspect/pods/pod-dns.ts';
import { objectOf, type Program, titleOf } from '../../inspect/pods/programs.ts';
import { quote } from '../../lib/text.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { nameserverOf, serverAt } from '../evidence/nameservers.ts';
import { jsonPatch } from '../fixes/fixes.ts';
import { setFlags } from '../fixes/set-flags.ts';
import { about, type Check, count, type Finding, listed, warn } from './check.ts';

export const scrapers: Check = {
  id: 'scrapers',
  skipReason: ({ scrapers: found, state }) =>
    found().length > 0 && !state().allNodes.some(state().tunnel.carries) ? 'No node is tunnelled.' : undefined,
  probes: [
    (evidence) => evidence.scrapers().map((each) => about(objectOf(each.workload), missesTunnel(each, evidence))),
  ],
  passed({ scrapers: found, state }): string {
    if (found().length === 0) return 'No metrics-server runs, so none misses the tunnel.';
    const { nodes, tunnel } = state();
    const aliased = nodes.filter((node) => tunnel.carries(node) && node.hostname !== undefined).map(({ name }) => name);
    const limit = ` The tunnel routes a scrape by the node's name, which is not the Hostname of ${count(aliased.length, 'node')}: ${listed(aliased)}.`;
    const titles = listed(found().map(({ workload }) => titleOf(workload)));
    return `${titles} prefers Hostname.${found().map(certificateNote).find(Boolean) ?? ''}${aliased.length > 0 ? limit : ''}`;
  },
};

function missesTunnel(scraper: Program, evidence: Evidence): Finding | undefined {
  const { workload, container } = scraper;
  // It has the same flag as kube-apiserver, with the same default.
  const types = preferredAddressTypes({ args: shellWords(container) });
  const prefersName = types[0] === 'Hostname';
  const nameserver = nameserverOf(workload.pod, evidence);
  const resolves = serverAt(nameserver, evidence) !== undefined;
  if (prefersName && (resolves || !isKnownCoreDns(nameserver, evidence))) return undefined;

  const fault = prefersName
    ? `asks ${nameserver} for the nodes' names, and that DNS does not serve the records`
    : `has ${quote(types[0] ?? '')} before Hostname in --${ADDRESS_TYPES_FLAG}, so its scrapes miss the tunnel`;
  const message = `${titleOf(workload)} ${fault}.${certificateNote(scraper)}`;
  const order = [...new Set(['Hostname', ...types])].join();
  const flags = prefersName ? [] : setFlags(scraper, { [ADDRESS_TYPES_FLAG]: order });
  // Names without a resolver that knows them would cost it the cloud nodes too.
  const resolver = resolves ? [] : useOurDns(scraper, evidence);
  return warn(
    message,
    flags && resolver
      ? jsonPatch(evidence, workload.namespace, objectOf(workload), [...flags, ...resolver])
      : `Give it a nameserver that serves the records, and then --${ADDRESS_TYPES_FLAG}=${order} (see docs/monitoring.md).`,
  );
}

function isKnownCoreDns(address: string | undefined, { dnsServers, services }: Evidence): boolean {
  return dnsServers().some(
    (server) => server.records.state !== 'unknown' && addressesOf(server, services()).includes(address ?? ''),
  );
}

/** Only the chart's DNS will do: it passes cluster names on, and a pod cannot reach a host resolver. */
function useOurDns({ workload }: Program, { dnsServers, services, settings }: Evidence): object[] | undefined {
  const [nameserver] = orElse(dnsServers, [])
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

/** Turning verification off is the operator's decision, so no fix does it. */
function certificateNote({ container }: Program): string {
  const skipsTls = shellWords(container).some((word) => /^--kubelet-insecure-tls(=true)?$/.test(word));
  return skipsTls ? '' : " It also needs --kubelet-insecure-tls, unless the tunnel's certificate names the nodes.";
}
