import { parsePort } from '../lib/addresses.ts';
import { quote, splitList } from '../lib/text.ts';
import type { Problem } from './problems.ts';
import type { PlanSettings } from './settings.ts';
import type { ConfigFacts } from './snapshot.ts';

/** The kubelet's own ports, which the tunnel's manifests define. */
export const KUBELET_PORTS: readonly number[] = [10250, 10255];

/** A megabyte of garbage in the config must not become a hundred thousand log lines and Events. */
const MAX_REPORTED_ENTRIES = 100;

export interface PortConfig {
  /** The target of each extra port, in order of port. */
  readonly targets: ReadonlyMap<number, number>;
  readonly problems: readonly Problem[];
}

export function readPortConfig(config: ConfigFacts | undefined, settings: PlanSettings): PortConfig {
  const targets = new Map<number, number>();
  const problems = new Map<string, Problem>();
  const refuse = (key: string, entry: string, accepted: string): void => {
    if (problems.size >= MAX_REPORTED_ENTRIES) return;
    const subject = `${key} ${quote(entry)}`;
    const cause = `The entry ${quote(entry)} in ${key} of ConfigMap ${settings.namespace}/${settings.tunnelConfig} is ignored.`;
    problems.set(subject, { reason: 'bad_port_entry', subject, cause, fix: `Write ${accepted}.` });
  };

  for (const entry of splitPairs(config?.dnatPortsPair ?? '')) {
    const [port, target, ...extra] = entry.split('=').map(parsePort);
    if (!port || !target || extra.length > 0) refuse('dnat-ports-pair', entry, `a pair: 9100=${settings.insecurePort}`);
    else if (target === settings.insecurePort) targets.set(port, target);
  }
  // HTTPS comes last, so that it wins.
  for (const [key, list, target] of [
    ['http-proxy-ports', config?.httpProxyPorts, settings.insecurePort],
    ['https-proxy-ports', config?.httpsProxyPorts, settings.securePort],
  ] as const) {
    for (const entry of splitList(list ?? '')) {
      const port = parsePort(entry);
      if (port) targets.set(port, target);
      else refuse(key, entry, 'a port from 1 to 65535');
    }
  }

  for (const port of KUBELET_PORTS) targets.delete(port);
  return { targets: new Map([...targets].sort(([a], [b]) => a - b)), problems: [...problems.values()] };
}

/** Spaces separate entries, but not those around the sign in `9100 = 10264`. */
function splitPairs(text: string): string[] {
  return splitList(text.replace(/[ \t]+/g, ' ').replace(/ ?= ?/g, '='));
}
