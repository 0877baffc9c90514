import { servesRecords } from '../../inspect/coredns/dns-servers.ts';
import { HOST_WRITER_SELECTOR } from '../../inspect/host-resolver.ts';
import { objectOf, titleOf } from '../../inspect/pods/programs.ts';
import { sameAddresses } from '../../lib/addresses.ts';
import { truncate } from '../../lib/text.ts';
import type { DnsReplies } from '../evidence/calls.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { hasReadyPod } from '../evidence/nameservers.ts';
import { kubectl, startPods } from '../fixes/fixes.ts';
import { about, type Check, count, type Finding, fail, listed, skip } from './check.ts';

export const dnsAnswers: Check = {
  id: 'dns-answers',
  skipReason({ options, dnsServers }): string | undefined {
    if (options.dnsServer.length > 0 || dnsServers().some(servesRecords)) return undefined;
    return 'No CoreDNS is known to serve the records; name a server with --dns-server.';
  },
  probes: [
    noReplica,
    nobodyAsked,
    (evidence) =>
      evidence
        .dnsReplies()
        .map((replies) => about(replies.pod ? `pod/${replies.pod}` : replies.target, judgeReplies(replies, evidence))),
  ],
  passed(evidence): string {
    const { dnsReplies, state } = evidence;
    const { followed, plan } = state();
    const { records } = plan.records;
    const servers = count(dnsReplies().length, 'DNS server');
    if (followed)
      return `${servers} resolved ${followed.name} to ${records.get(followed.name)?.join(', ')}.${notAsked(evidence)}`;
    const asked = dnsReplies()[0]?.asked.length ?? 0;
    return `${servers} answered as planned for ${asked < records.size ? `${asked} of ` : ''}${count(records.size, 'name')}.${notAsked(evidence)}`;
  },
};

function noReplica(evidence: Evidence): (Finding | undefined)[] {
  if (evidence.options.dnsServer.length > 0) return [];
  return evidence
    .dnsServers()
    .filter((server) => servesRecords(server) && !hasReadyPod(server, evidence))
    .map(({ workload }) =>
      about(objectOf(workload), fail(`${titleOf(workload)} has no ready DNS replica.`, startPods(evidence, workload))),
    );
}

function nobodyAsked(evidence: Evidence): Finding | undefined {
  return evidence.dnsReplies().length === 0 ? skip(`No DNS server was asked.${notAsked(evidence)}`) : undefined;
}

function notAsked({ options, dnsReplicas, dnsReplies }: Evidence): string {
  if (options.dnsServer.length > 0) return '';
  const asked = new Set(dnsReplies().map(({ pod }) => pod));
  const hosts = dnsReplicas().flatMap(({ pod, node }) => (asked.has(pod) ? [] : [node ?? pod]));
  return hosts.length > 0 ? ` To ask the host resolver on ${listed(hosts)}, run doctor on that host.` : '';
}

function judgeReplies(replies: DnsReplies, evidence: Evidence): Finding | undefined {
  const { target, asked, answers, error } = replies;
  if (asked.length === 0) return skip('The plan has no name to ask for.');
  const { records } = evidence.state().plan.records;
  for (const [name, { addresses, rcode }] of answers) {
    const planned = records.get(name) ?? [];
    if (sameAddresses(addresses, planned)) continue;
    const answer = addresses.slice(0, 4).join(', ') || (rcode === 'NOERROR' ? 'no address' : rcode);
    return fail(`${target} answers ${answer} for ${name}, and not ${planned.join(', ')}.`, fixFor(replies, evidence));
  }
  if (error === undefined) return undefined;
  const why = truncate(error.message, 300);
  if (error.kind === 'port-forward') return skip(`${target} was not asked: the port-forward failed (${why}).`);
  return fail(
    `${target} does not answer for ${asked.find((name) => !answers.has(name))}: ${why}.`,
    fixFor(replies, evidence),
  );
}

function fixFor({ server, pod, error }: DnsReplies, evidence: Evidence): string {
  if (!server || pod === undefined) return 'Make that server serve the records over TCP, or correct --dns-server.';
  if (error?.kind === 'refused' && server.workload.hostAddress === undefined)
    return "Set the DNS Service's targetPort to the port that the Corefile serves.";
  // Its records are on the host, where a new CoreDNS would find the same.
  if (!error && server.workload.hostAddress !== undefined)
    return `Restart the writer of its records: ${kubectl(evidence, server.workload.namespace, 'delete', 'pods', '-l', HOST_WRITER_SELECTOR)}`;
  const remove = kubectl(evidence, server.workload.namespace, 'delete', `pod/${pod}`);
  if (server.records.state === 'served' && server.records.live) return remove;
  return `A mounted ConfigMap lags by a minute or two, unless the controller has --refresh-pods. If it lasts, run: ${remove}`;
}
