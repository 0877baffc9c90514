import { chooseClusterDns } from '../../inspect/coredns/coredns.ts';
import type { Directive } from '../../inspect/coredns/corefile.ts';
import { type DnsServer, servesRecords, servicesOf } from '../../inspect/coredns/dns-servers.ts';
import { objectOf, titleOf } from '../../inspect/pods/programs.ts';
import { quote } from '../../lib/text.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { INSTALL, isNotInstalled, setupCoreDns } from '../fixes/fixes.ts';
import { about, type Check, type Finding, fail, listed, skip, warn } from './check.ts';
import { bypasses, wrongClusterDns, wrongClusterDomain } from './dns-routes.ts';

/** kubeadm's `cache 30` is as long as a wrong answer should last. */
const MAX_SECONDS = 30;
/** Of both the `hosts` and the `cache` plugin. */
const DEFAULT_SECONDS = 3600;

type ServerProbe = (server: DnsServer, evidence: Evidence) => Finding | undefined;

const ofEachServer = (probe: ServerProbe) => (evidence: Evidence) =>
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
    const titles = dnsServers()
      .filter(servesRecords)
      .map(({ workload }) => titleOf(workload));
    return `CoreDNS serves the records in ${listed(titles)}.`;
  },
};

function incomplete(server: DnsServer, evidence: Evidence): Finding | undefined {
  const { records, workload, container, ours } = server;
  const { recordsConfigmap, recordsKey } = evidence.settings;
  const title = titleOf(workload);
  // A spare CoreDNS that lacks the records harms only those who ask it.
  const finding = ours || !evidence.dnsServers().some(servesRecords) ? fail : warn;
  if (records.state === 'bad-corefile') {
    return finding(
      `The Corefile of ${title} does not parse (${records.why}).`,
      `Correct that line ${inCorefile(server)}.`,
    );
  }
  if (records.state === 'no-hosts-block') {
    const block = `Add a hosts block for that file, with "ttl 5" and "fallthrough", to the server for "." ${inCorefile(server)}.`;
    return finding(
      `${title} mounts the records at ${quote(records.path)}, but no hosts block reads them.`,
      ours ? block : setupCoreDns(evidence, workload),
    );
  }
  if (records.state !== 'no-mount') return undefined;
  const mount = ours
    ? `Mount one emptyDir in both containers of ${title}, and give the hosts block the file that --hosts-file names.`
    : `Mount ConfigMap ${recordsConfigmap} in container ${container.name} of ${title}, at the folder from which the hosts block reads ${recordsKey}.`;
  return finding(
    `The hosts block of ${title} reads ${quote(records.path)}, but the records are not mounted there.`,
    mount,
  );
}

function noServer(evidence: Evidence): Finding | undefined {
  const servers = evidence.dnsServers();
  if (servers.some(servesRecords)) return undefined;
  for (const { records, workload, ours, corefileName } of servers) {
    if (records.state !== 'unknown') continue;
    if (ours && corefileName === undefined)
      return fail(`The Corefile of ${titleOf(workload)} does not exist.`, INSTALL);
    return skip(`Cannot tell whether ${titleOf(workload)} serves the records: ${records.why}.`);
  }
  const message = `No CoreDNS in namespace ${evidence.settings.namespace} serves the records`;
  if (evidence.options.dnsServer.length > 0) return skip(`${message}, and the set-up of --dns-server cannot be seen.`);
  if (isNotInstalled(evidence)) return fail(`${message}.`, INSTALL);
  const [cluster] = chooseClusterDns(servers.map(({ workload }) => workload));
  const fix = cluster
    ? setupCoreDns(evidence, cluster)
    : 'Install the chart with dns.enabled=true (see docs/install.md).';
  return fail(`${message}.`, fix);
}

function neverReloads(server: DnsServer): Finding | undefined {
  const { records, workload } = server;
  if (records.state !== 'served') return undefined;
  if (records.file.bySubPath) {
    return fail(
      `${titleOf(workload)} mounts the records with subPath, and so never sees them change.`,
      `Mount the whole volume ${records.file.volume} as a folder, with no subPath.`,
    );
  }
  if (!/^0+[a-z]*$/.test(option(records.hosts, 'reload')?.[0] ?? '')) return undefined;
  return fail(
    `The hosts block of ${titleOf(workload)} never reloads the records.`,
    `Write "reload 1s" in the hosts block ${inCorefile(server)}.`,
  );
}

function longTtl(server: DnsServer): Finding | undefined {
  if (server.records.state !== 'served') return undefined;
  const ttl = Number(option(server.records.hosts, 'ttl')?.[0] ?? DEFAULT_SECONDS);
  if (!(ttl > MAX_SECONDS)) return undefined;
  return warn(
    `${titleOf(server.workload)} answers with a TTL of ${ttl} s, so a client may keep an old address that long.`,
    `Write "ttl 5" in the hosts block ${inCorefile(server)}.`,
  );
}

function longCache(server: DnsServer): Finding | undefined {
  if (!servesRecords(server)) return undefined;
  const seconds = Math.max(0, ...server.plugins.filter(({ name }) => name === 'cache').map(cacheSeconds));
  if (seconds <= MAX_SECONDS) return undefined;
  return warn(
    `${titleOf(server.workload)} caches for up to ${seconds} s, so a node that is asked for too early stays unknown that long.`,
    `Write "cache ${MAX_SECONDS}", with no longer time in its block, ${inCorefile(server)}.`,
  );
}

function noService(server: DnsServer, { services }: Evidence): Finding | undefined {
  if (!servesRecords(server) || server.workload.pod.hostNetwork || servicesOf(server, services()).length > 0)
    return undefined;
  return (server.ours ? fail : warn)(
    `No Service sends port 53 to ${titleOf(server.workload)}.`,
    `Create a Service with port 53, UDP and TCP, and the selector ${server.workload.selector}.`,
  );
}

/** `cache [TTL] [ZONES...]`, whose `success` and `denial` lines are `CAPACITY [TTL]`. */
function cacheSeconds(cache: Directive): number {
  const timed = /^\d+$/.test(cache.args[0] ?? '');
  const zones = cache.args.slice(timed ? 1 : 0);
  if (zones.length > 0 && !zones.includes('.')) return 0;
  const general = timed ? cache.args[0] : DEFAULT_SECONDS;
  return Math.max(...['success', 'denial'].map((kind) => Number(option(cache, kind)?.[1] ?? general) || 0));
}

function option({ body }: Directive, name: string): readonly string[] | undefined {
  return body.findLast((directive) => directive.name === name)?.args;
}

function inCorefile({ workload, corefileName }: DnsServer): string {
  return `in ConfigMap ${workload.namespace}/${corefileName}`;
}
