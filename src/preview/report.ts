// What `plan` prints. The report is its JSON output, so add to it, but rename nothing.
import type { V1ServicePort } from '@kubernetes/client-node';
import { printableLines } from '../lib/text.ts';
import { type Problem, problemMessage } from '../plan/problems.ts';
import { WHY_LEFT_OUT } from '../plan/records/explain.ts';
import { diffRecords, parseHosts } from '../plan/records/hosts.ts';
import type { LeftOut } from '../plan/records/node-problems.ts';
import type { OutputPlan } from '../plan/records/output.ts';
import { type PlanSettings, syncsPorts } from '../plan/settings.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import type { Plan } from '../plan/whole-plan.ts';

interface NameEntry {
  readonly name: string;
  readonly addresses: readonly string[];
}

interface PortEntry {
  readonly name: string;
  readonly port: number;
  readonly targetPort: number | string;
}

interface Changes<Entry, Previous> {
  readonly added: readonly Entry[];
  readonly changed: readonly (Entry & { readonly previous: Previous })[];
  readonly removed: readonly Entry[];
}

interface Report {
  readonly hasChanges: boolean;
  readonly records: Pick<OutputPlan, 'action' | 'bytes'> & Changes<NameEntry, readonly string[]>;
  readonly ports: Changes<PortEntry, PortEntry['targetPort']>;
  readonly leftOut: readonly LeftOut[];
  readonly problems: readonly (Omit<Problem, 'cause'> & { readonly message: string })[];
}

export function reportOf({ records, output, ports }: Plan, snapshot: Snapshot): Report {
  const published = parseHosts(snapshot.output?.text ?? '');
  const { added, changed, removed } = diffRecords(published, records.records);
  const planned = (name: string): NameEntry => ({ name, addresses: records.records.get(name) ?? [] });
  const entry = ({ name = '', port, targetPort = port }: V1ServicePort): PortEntry => ({ name, port, targetPort });
  const held = (port: V1ServicePort): V1ServicePort =>
    snapshot.service?.ports.find((other) => other.name === port.name && other.port === port.port) ?? port;
  return {
    hasChanges: output.action !== 'none' || ports.ports !== undefined,
    records: {
      action: output.action,
      bytes: output.bytes,
      added: added.map(planned),
      changed: changed.map((name) => ({ ...planned(name), previous: published.get(name) ?? [] })),
      removed: removed.map((name) => ({ name, addresses: published.get(name) ?? [] })),
    },
    ports: {
      added: ports.added.map(entry),
      changed: ports.changed.map((port) => ({ ...entry(port), previous: entry(held(port)).targetPort })),
      removed: ports.removed.map(entry),
    },
    leftOut: records.leftOut,
    problems: [...records.problems, ...output.problems, ...ports.problems].map((problem) => ({
      reason: problem.reason,
      subject: problem.subject,
      message: problemMessage(problem),
      fix: problem.fix,
    })),
  };
}

export function asJson(report: Report): string {
  return printableLines(JSON.stringify(report, undefined, 2).split('\n'));
}

export function asText({ records, ports, leftOut, problems }: Report, settings: PlanSettings): string {
  const { namespace, recordsConfigmap, tunnelService } = settings;
  const name = (entry: NameEntry): string => `${entry.name}  ${entry.addresses.join(', ')}`;
  const port = (entry: PortEntry): string => `${entry.name}  ${entry.port} -> ${entry.targetPort}`.trim();
  const recordLines = changeLines(records, name, (previous) => previous.join(', '));
  const summary = {
    none: 'no change',
    write: recordLines.length > 0 ? tally(records) : 'to be written, with no name changed',
    blocked: `${tally(records)}, but it cannot be written`,
  }[records.action];
  const portLines = changeLines(ports, port, String);
  const section = (heading: string, lines: readonly string[], shown = lines.length > 0): string[] =>
    shown ? [heading, ...lines.map((line) => `  ${line}`)] : [];
  const portSummary = portLines.length > 0 ? tally(ports) : 'no change';
  const leftOutLines = leftOut.map(({ node, reason }) => `${node}: ${WHY_LEFT_OUT[reason]}`);
  const problemLines = problems.map(({ message }) => message);
  return printableLines([
    ...section(`Records in ConfigMap ${namespace}/${recordsConfigmap}: ${summary}`, recordLines, true),
    ...section(`Ports of Service ${namespace}/${tunnelService}: ${portSummary}`, portLines, syncsPorts(settings)),
    ...section('Nodes left out:', leftOutLines),
    ...section('Problems:', problemLines),
  ]);
}

function changeLines<Entry, Previous>(
  { added, changed, removed }: Changes<Entry, Previous>,
  format: (entry: Entry) => string,
  formatPrevious: (previous: Previous) => string,
): string[] {
  return [
    ...added.map((entry) => `+ ${format(entry)}`),
    ...changed.map((entry) => `~ ${format(entry)}  (was ${formatPrevious(entry.previous)})`),
    ...removed.map((entry) => `- ${format(entry)}`),
  ];
}

function tally({ added, changed, removed }: Changes<unknown, unknown>): string {
  return `${added.length} to add, ${changed.length} to change, ${removed.length} to remove`;
}
