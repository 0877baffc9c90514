import { findBypasses } from '../../../inspect/coredns/bypasses.ts';
import { chooseClusterDns } from '../../../inspect/coredns/coredns.ts';
import { type DnsServer, servesRecords, servicesOf } from '../../../inspect/coredns/dns-servers.ts';
import { objectOf, titleOf } from '../../../inspect/pods/programs.ts';
import { quote } from '../../../lib/text.ts';
import { type Evidence, isNotInstalled } from '../../evidence/evidence.ts';
import { namesOf } from '../../evidence/nodes.ts';
import { INSTALL, inCorefile, setupCoreDns } from '../../fixes/fixes.ts';
import { about, type Check, type Found, fail, listed, skip, warn } from '../check.ts';
import { wrongClusterDns, wrongClusterDomain } from './cluster-dns.ts';
import { longCache, longTtl, neverReloads } from './freshness.ts';

const ofEachServer = (probe: (server: DnsServer, evidence: Evidence) => Found) => (evidence: Evidence) =>
  evidence.dnsServers().map((server) => about(objectOf(server.workload), probe(server, evidence)));

export const dnsConfig: Check = {
  id: 'dns-config',
  probes: [
    ofEachServer(incomplete),
    noServer,
    ...[neverReloads, longTtl, longCache, noService, wrongClusterDns, wrongClusterDomain].map(ofEachServer),
    bypasses,
  ],
  passed({ dnsServers }): string {
    const serving = dnsServers().filter(servesRecords);
    return `CoreDNS serves the records in ${listed(serving.map(({ workload }) => titleOf(workload)))}.`;
  },
};

function incomplete(server: DnsServer, evidence: Evidence): Found {
  const { records, workload, container, ours } = server;
  // A spare CoreDNS that lacks the records harms only those who ask it.
  const finding = ours || !evidence.dnsServers().some(servesRecords) ? fail : warn;
  const report = (fault: string, fix: string): Found =>
    finding('records-not-served', `${titleOf(workload)} ${fault}.`, fix);
  if (records.state === 'bad-corefile')
    return report(`has a Corefile that does not parse (${records.why})`, `Correct that line ${inCorefile(server)}.`);
  if (records.state === 'no-hosts-block') {
    const block = `Add a hosts block for that file, with "ttl 5" and "fallthrough", to the server for "." ${inCorefile(server)}.`;
    const fix = ours ? block : setupCoreDns(evidence, workload);
    return report(`mounts the records at ${quote(records.path)}, but no hosts block reads them`, fix);
  }
  if (records.state !== 'no-mount') return undefined;
  const source = ours ? 'the volume that holds --hosts-file' : `ConfigMap ${evidence.settings.recordsConfigmap}`;
  const fix = `Mount ${source} at that folder, in container ${container.name}.`;
  return report(`reads ${quote(records.path)}, but the records are not mounted there`, fix);
}

function noServer(evidence: Evidence): Found {
  const servers = evidence.dnsServers();
  if (servers.some(servesRecords)) return undefined;
  for (const { records, workload, ours, corefileName } of servers) {
    if (records.state !== 'unknown') continue;
    if (!ours || corefileName)
      return skip(`Cannot tell whether ${titleOf(workload)} serves the records: ${records.why}.`);
    return fail('records-not-served', `The Corefile of ${titleOf(workload)} does not exist.`, INSTALL);
  }
  if (evidence.options.dnsServer.length > 0) return skip('The configuration of --dns-server cannot be seen.');
  const [cluster] = chooseClusterDns(servers.map(({ workload }) => workload));
  const fix = cluster ? setupCoreDns(evidence, cluster) : 'Set dns.enabled=true in the chart (see docs/install.md).';
  const message = `No CoreDNS in namespace ${evidence.settings.namespace} reads them.`;
  return fail('records-not-served', message, isNotInstalled(evidence) ? INSTALL : fix);
}

function noService(server: DnsServer, { services }: Evidence): Found {
  const { workload, ours } = server;
  if (!servesRecords(server) || workload.pod.hostNetwork || servicesOf(server, services()).length > 0) return undefined;
  const fix = `Create a Service with port 53, UDP and TCP, and the selector ${workload.selector}.`;
  return (ours ? fail : warn)('dns-service-missing', `No Service sends port 53 to ${titleOf(workload)}.`, fix);
}

function bypasses(evidence: Evidence): Found[] {
  const { dnsServers, workloads, services, dnsConfigMaps, settings, state } = evidence;
  const servers = dnsServers().filter((server) => !server.ours && servesRecords(server));
  return servers.flatMap(({ workload }) => {
    const objects = { workloads: workloads(), services: services(), configMaps: dnsConfigMaps() };
    const key = { name: settings.recordsConfigmap, key: settings.recordsKey };
    const { nodes, plan } = state();
    const names = nodes.flatMap(namesOf).filter((name) => plan.records.records.has(name));
    return findBypasses(workload, objects, key, names, setupCoreDns(evidence, workload)).map((bypass) =>
      about(objectOf(bypass.workload), warn('records-bypassed', bypass.cause, bypass.fix)),
    );
  });
}
