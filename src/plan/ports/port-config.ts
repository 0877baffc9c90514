import { parsePort } from '../../lib/addresses.ts';
import { quote, splitList } from '../../lib/text.ts';
import type { Problem } from '../problems.ts';
import type { PlanSettings } from '../settings.ts';
import type { ConfigFacts } from '../snapshot.ts';

/** The kubelet's own ports, which the tunnel's manifests define. */
export const KUBELET_PORTS: readonly number[] = [10250, 10255];

/** A megabyte of garbage in the config must not become a hundred thousand log lines and Events. */
const MAX_REPORTED_ENTRIES = 100;

/** kube-proxy makes rules for each port, on every node. */
const MAX_PORTS = 1_000;

export interface PortConfig {
  /** The target of each extra port, in order of port. Undefined where there are too many. */
  readonly targets: ReadonlyMap<number, number> | undefined;
  readonly problems: readonly Problem[];
}

export function readPortConfig(config: ConfigFacts | undefined, settings: PlanSettings): PortConfig {
  const configMap = `${settings.namespace}/${settings.tunnelConfig}`;
  const targets = new Map<number, number>();
  const problems = new Map<string, Problem>();
  const refuse = (key: string, entry: string, accepted: string): void => {
    if (problems.size >= MAX_REPORTED_ENTRIES) return;
    const subject = `${key} ${quote(entry)}`;
    const cause = `The entry ${quote(entry)} in ${key} of ConfigMap ${configMap} is ignored.`;
    problems.set(subject, { reason: 'bad_port_entry', subject, cause, fix: `Write ${accepted}.` });
  };

  for (const entry of splitPairs(config?.dnatPortsPair ?? '')) {
    const pair = entry.includes('=') ? entry : `${entry}=${settings.insecurePort}`;
    const [port, target, ...extra] = pair.split('=').map(parsePort);
    if (!port || !target || extra.length > 0) {
      refuse('dnat-ports-pair', entry, `a port or a pair: 9100, or 9100=${settings.insecurePort}`);
    } else if (target === settings.insecurePort) targets.set(port, target);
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
  if (targets.size > MAX_PORTS) {
    const cause = `ConfigMap ${configMap} asks for ${targets.size} ports, past the limit of ${MAX_PORTS}. The Service's ports stay as they are.`;
    const fix = 'Remove the ports that nothing uses.';
    return { targets: undefined, problems: [{ reason: 'too_many_ports', subject: configMap, cause, fix }] };
  }
  return { targets: new Map([...targets].sort(([a], [b]) => a - b)), problems: [...problems.values()] };
}

/** Spaces separate entries, but not those around the sign in `9100 = 10264`. */
function splitPairs(text: string): string[] {
  return splitList(text.replace(/[ \t]+/g, ' ').replace(/ ?= ?/g, '='));
}
