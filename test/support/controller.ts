// Runs the built program, as users do.
import { PROGRAM } from './paths.ts';
import { runProcess, startProcess } from './process.ts';
import { type LogQuery, readSource, vocabularyOf } from './vocabulary.ts';
import { until } from './wait.ts';

export type Controller = Awaited<ReturnType<typeof startController>>;

export interface ControllerOptions {
  kubeconfig: string;
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** The command that starts the program. */
  command?: string[];
}

/** Short enough to wait out, and long enough for a leader on a busy machine. */
export const QUICK_ELECTION = [
  '--leader-elect-lease-duration=4s',
  '--leader-elect-renew-deadline=3s',
  '--leader-elect-retry-period=500ms',
];

const vocabulary = vocabularyOf(readSource());

/** Nothing of the caller's environment, so that no test can reach the developer's own cluster. */
export const bareEnv = (env: NodeJS.ProcessEnv = {}) => ({ PATH: process.env.PATH, HOME: '/nonexistent', ...env });

/** Runs a command that ends by itself. */
export function runProgram(args: string[], options: { env?: NodeJS.ProcessEnv; input?: string | Buffer } = {}) {
  return runProcess(process.execPath, [PROGRAM, ...args], { ...options, env: bareEnv(options.env) });
}

/** Returns once the controller serves its probes, which is before it has synced. */
export async function startController({ kubeconfig, args = [], env, command }: ControllerOptions) {
  const [program, ...programArgs] = command ?? [process.execPath, PROGRAM];
  const addresses = ['--metrics-bind-address=127.0.0.1:0', '--health-probe-bind-address=127.0.0.1:0'];
  const logs = [];
  const child = startProcess(program, [...programArgs, `--kubeconfig=${kubeconfig}`, ...addresses, ...args], {
    env: bareEnv(env),
    onLine(line) {
      logs.push(line.startsWith('{') ? JSON.parse(line) : { msg: line, raw: true });
      vocabulary.learn(logs.at(-1));
    },
  });

  const matching = (wanted: LogQuery) =>
    logs.filter((line) => {
      if (typeof wanted === 'string') return line.msg.includes(wanted);
      if (wanted instanceof RegExp) return wanted.test(line.msg);
      return Object.entries(wanted).every(([key, value]) => line[key] === value);
    });
  /** The log lines whose message holds a text or matches a pattern, or that have all the given fields. */
  function logged(wanted: LogQuery) {
    const lines = matching(wanted);
    if (lines.length === 0) vocabulary.checkLog(wanted);
    return lines;
  }
  const waitForLog = (wanted: LogQuery, timeoutMs?: number) =>
    until(
      `the log line ${wanted instanceof RegExp ? wanted : JSON.stringify(wanted)}`,
      () => matching(wanted)[0],
      timeoutMs,
    );

  await until('the controller to start', () => matching({ msg: 'started' })[0] ?? !child.running());
  if (!child.running()) throw new Error(`the controller did not start:\n${child.output()}`);
  const urlOf = (what: string) => `http://127.0.0.1:${logged(`serving ${what}`)[0].port}`;
  const metricsUrl = `${urlOf('metrics')}/metrics`;
  const probe = async (path: string) => {
    const response = await fetch(urlOf('probes') + path);
    await response.text();
    return response.status;
  };
  const scrape = async () => (await fetch(metricsUrl)).text();

  /** The sum of the series with this name, less its `tunnel_dns_` prefix, that have all the given labels. */
  async function metric(name: string, labels: Record<string, string> = {}) {
    const fullName = /^(process|nodejs)_/.test(name) ? name : `tunnel_dns_${name}`;
    const text = await scrape();
    if (!text.includes(`# TYPE ${fullName.replace(/_(count|sum)$/, '')} `)) throw new Error(`no metric ${fullName}`);
    const series = text
      .split('\n')
      .filter((line) => line.split(/[{ ]/, 1)[0] === fullName)
      .filter((line) =>
        Object.entries(labels).every(([key, value]) => line.match(/\w+="[^"]*"/g)?.includes(`${key}="${value}"`)),
      );
    // A series appears only once it has counted something.
    if (series.length === 0) vocabulary.checkLabels(name.replace(/_(count|sum)$/, ''), labels);
    return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  return {
    ...child,
    logs,
    logged,
    waitForLog,
    metricsUrl,
    scrape,
    metric,
    probe,
    ready: () => until('readiness', async () => (await probe('/readyz')) === 200),
    leading: async () => (await metric('leader')) === 1,
  };
}
