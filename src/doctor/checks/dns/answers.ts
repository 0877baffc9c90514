import { servesRecords } from '../../../inspect/coredns/dns-servers.ts';
import { HOST_WRITER_SELECTOR } from '../../../inspect/host-resolver.ts';
import { objectOf } from '../../../inspect/pods/programs.ts';
import { abridge } from '../../../lib/text.ts';
import { type DnsReplies, isAsPlanned } from '../../evidence/calls.ts';
import { type Evidence, podsOf } from '../../evidence/evidence.ts';
import { kubectl } from '../../fixes/fixes.ts';
import { about, type Check, count, type Found, fail, listed, type Result, skip } from '../check.ts';
import { workloadDown } from '../pods.ts';

const ON_HOST = 'A host resolver is asked only when doctor runs on its host.';

export const dnsAnswers: Check = {
  id: 'dns-answers',
  skipReason({ options, dnsServers }): string | undefined {
    if (options.dnsServer.length > 0 || dnsServers().some(servesRecords)) return undefined;
    return 'No CoreDNS is known to serve the records. Name a server with --dns-server.';
  },
  probes: [noReplica, wrongReplies],
  passed({ dnsReplies, dnsServers, state }): string {
    const { followed, plan } = state();
    const names = followed?.name ?? `${dnsReplies()[0]?.asked.length} of ${count(plan.records.records.size, 'name')}`;
    const note = dnsServers().some(({ workload }) => workload.hostAddress) ? ` ${ON_HOST}` : '';
    return `${count(dnsReplies().length, 'DNS server')} answered as planned for ${names}.${note}`;
  },
};

function noReplica(evidence: Evidence): Found[] {
  const servers = evidence.options.dnsServer.length > 0 ? [] : evidence.dnsServers().filter(servesRecords);
  return servers.flatMap(({ workload }) =>
    podsOf(evidence, workload).some(({ ready }) => ready) ? [] : workloadDown(evidence, workload),
  );
}

function wrongReplies(evidence: Evidence, earlier: readonly Result[]): Found | Found[] {
  const all = evidence.dnsReplies();
  if (all.length === 0) return skip(`No DNS server was asked. ${ON_HOST}`);
  return all.map((replies) =>
    about(replies.pod ? `pod/${replies.pod}` : replies.target, judgeReplies(replies, evidence, earlier)),
  );
}

function judgeReplies(replies: DnsReplies, evidence: Evidence, earlier: readonly Result[]): Found {
  const { target, asked, answers, error } = replies;
  if (asked.length === 0) return skip('The plan has no name to ask for.');
  for (const [name, answer] of answers) {
    const planned = evidence.state().plan.records.records.get(name) ?? [];
    if (isAsPlanned(answer, planned)) continue;
    const given = listed(answer.addresses) || (answer.rcode === 'NOERROR' ? 'no address' : answer.rcode);
    const message = `${target} answers ${given} for ${name}, and not ${listed(planned)}.`;
    return fail('dns-wrong-answer', message, bypassFix(replies, earlier) ?? fixFor(replies, evidence));
  }
  if (error === undefined) return undefined;
  const why = abridge(error.message);
  if (error.kind === 'port-forward')
    return skip(
      `${target} was not asked (${why}). That needs a working call to its kubelet, and the right to get pods/portforward.`,
    );
  const message = `${target} does not answer for ${asked.find((name) => !answers.has(name))}: ${why}.`;
  return fail('dns-no-answer', message, fixFor(replies, evidence));
}

/** A new pod would have the same Corefile. */
function bypassFix({ server }: DnsReplies, earlier: readonly Result[]): string | undefined {
  const bypasses = earlier.flatMap(({ findings }) => findings).filter(({ cause }) => cause === 'records-bypassed');
  return server && bypasses.find(({ subject }) => subject === objectOf(server.workload))?.fix;
}

function fixFor({ server, pod, error }: DnsReplies, evidence: Evidence): string {
  if (!server) return 'Make that server serve the records over TCP, or correct --dns-server.';
  const { namespace, hostAddress } = server.workload;
  if (error?.kind === 'refused' && hostAddress === undefined)
    return "Set the DNS Service's targetPort to the port that the Corefile serves.";
  // Its records are on the host, where a new CoreDNS would find the same.
  if (!error && hostAddress !== undefined) {
    const host = podsOf(evidence, server.workload).find(({ name }) => name === pod)?.node;
    const writer = ['pods', '-l', HOST_WRITER_SELECTOR, `--field-selector=spec.nodeName=${host}`];
    return `Restart the pod that writes the records on that host: ${kubectl(evidence, namespace, 'delete', ...writer)}`;
  }
  const remove = kubectl(evidence, namespace, 'delete', `pod/${pod}`);
  if (server.records.state === 'served' && server.records.live) return remove;
  return `A mounted ConfigMap lags by a minute or two, unless the controller has --refresh-pods. If it lasts, run: ${remove}`;
}
