// The controller under test, seen only from outside, so that any other can take its place.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bareEnv } from '../support/controller.ts';
import { PROGRAM } from '../support/paths.ts';
import { type Child, freePort, scratch, startProcess } from '../support/process.ts';
import { imageRuntime } from '../support/tools/image-runtime.ts';

const TICKS_PER_SECOND = 100;

export type Subject = Awaited<ReturnType<typeof startSubject>>;

function proc(child: Child, file: string) {
  if (!child.running()) throw new Error(`the process has ended:\n${child.output()}`);
  return readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
}

export const peakMiB = (child: Child) => Number(/VmHWM:\s+(\d+)/.exec(proc(child, 'status'))[1]) / 1024;

export function cpuSeconds(child: Child) {
  const [user, system] = proc(child, 'stat').split(') ')[1].split(' ').slice(11, 13).map(Number);
  return (user + system) / TICKS_PER_SECOND;
}

export function ourCommand() {
  const { node, flags, env } = imageRuntime();
  const variables = Object.entries(env).map(([name, value]) => `${name}='${value}'`);
  return (
    `env ${variables.join(' ')} '${node}' ${flags.join(' ')} '${PROGRAM}' --kubeconfig={kubeconfig} --hosts-file={hosts} ` +
    '--dns-sync-period={resync} --metrics-bind-address={metrics} --health-probe-bind-address=0'
  );
}

export async function startSubject(command: string, kubeconfig: string, resyncSeconds = 3600) {
  const values = {
    kubeconfig,
    hosts: join(scratch(), 'hosts'),
    resync: resyncSeconds,
    metrics: `127.0.0.1:${await freePort()}`,
  };
  const line = command.replace(/\{(kubeconfig|hosts|resync|metrics)\}/g, (_, name) => values[name]);
  const startedAt = performance.now();
  const child = startProcess('/bin/sh', ['-c', `exec ${line}`], { env: bareEnv({ KUBECONFIG: kubeconfig }) });
  return {
    ...child,
    startedAt,
    hostsFile: command.includes('{hosts}') ? values.hosts : undefined,
    peakMiB: () => peakMiB(child),
    cpuSeconds: () => cpuSeconds(child),
    bytesRead: () => Number(/rchar: (\d+)/.exec(proc(child, 'io'))[1]),
    /** The sum of the series that match, or NaN for a controller that does not have our metrics. */
    async metric(pattern: RegExp) {
      if (!command.includes('{metrics}')) return Number.NaN;
      const lines = (await (await fetch(`http://${values.metrics}/metrics`)).text()).split('\n');
      return lines.filter((text) => pattern.test(text)).reduce((sum, text) => sum + Number(text.split(' ').at(-1)), 0);
    },
  };
}
