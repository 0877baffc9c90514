import { createColors } from 'picocolors';
import { sameAddresses } from '../../lib/addresses.ts';
import { printableLines, quote } from '../../lib/text.ts';
import { count } from '../checks/check.ts';
import { formatFaults } from '../report.ts';
import type { Summary } from './summary.ts';

const RESOLVERS = { ready: 'ready', down: 'down', other: 'not ours' } as const;

export function asJson(summary: Summary): string {
  const problems = summary.problems.map(({ status, cause, subject = 'cluster', message, fix }) => {
    return { status, cause, subject, message, fix };
  });
  return printableLines(JSON.stringify({ ...summary, problems }, null, 2).split('\n'));
}

export function asText(summary: Summary, color: boolean): string {
  const { healthy, nodes, problems } = summary;
  const paint = createColors(color);
  const good = problems.length > 0 ? 'All is well, apart from the warnings.' : 'All is well.';
  const parts = nodes.length > 0 ? [nodeList(summary)] : [overview(summary), hostTable(summary)];
  const verdict = healthy ? paint.green(good) : paint.red('Something is wrong, or is not ready yet.');
  return [...parts, formatFaults(problems, color), `${verdict}\n`].filter(Boolean).join('\n');
}

function overview({ client, controller, leader, tunnel, records }: Summary): string {
  const replicas = `${controller?.readyReplicas} of ${count(controller?.replicas ?? 0, 'replica')} ready`;
  const address = tunnel.addresses.length > 0 ? `at ${tunnel.addresses.join(', ')}` : 'with no address';
  const { names, stale, tunnelledNodes, directNodes, nodesLeftOut } = records;
  return table([
    ['Client:', client.version],
    ['Controller:', controller ? `${controller.version ?? 'unknown version'}, ${replicas}` : 'no Deployment'],
    // The Lease names its pod, and a UUID.
    ['Leader:', leader?.split('_', 1)[0] ?? 'none'],
    ['Tunnel:', `${tunnel.profile} ${address}, ${count(tunnel.readyServers, 'server')} ready`],
    ['Records:', `${count(names, 'name')}, ${stale} out of date`],
    ['Nodes:', `${tunnelledNodes} tunnelled, ${directNodes} not tunnelled, ${nodesLeftOut} with no record`],
  ]);
}

function hostTable({ hosts }: Summary): string {
  const rows = hosts.map(({ node, wiring, nameserver, resolver }) => {
    return [node, wiring, nameserver ? `${nameserver} (${RESOLVERS[resolver]})` : '-'];
  });
  return rows.length > 0 ? table([['CONTROL-PLANE HOST', 'WIRING', 'RESOLVER'], ...rows]) : '';
}

function nodeList({ nodes }: Summary): string {
  const list = (addresses: readonly string[]): string => addresses.join(', ') || 'no record';
  const lines = nodes.flatMap(({ node, names }) =>
    names.flatMap(({ name, addresses, published, tunnelled, why }) => {
      const title = name === node ? name : `${quote(name)}, the Hostname of ${node}`;
      const route = addresses.length === 0 ? '' : tunnelled ? ' (tunnelled)' : ' (not tunnelled)';
      const isStale = route !== '' && !sameAddresses(addresses, published);
      const stale = isStale ? [`  The ConfigMap still has ${list(published)}.`] : [];
      return [`${title}: ${list(addresses)}${route}`, `  Why: ${why}.`, ...stale];
    }),
  );
  return printableLines(lines);
}

function table(rows: readonly string[][]): string {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const lines = rows.map((row) => row.map((cell, column) => cell.padEnd(widthOf(column))).join('  '));
  return printableLines(lines.map((line) => line.trimEnd()));
}
