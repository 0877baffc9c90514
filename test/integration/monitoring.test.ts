// The chart's alerts and dashboard, against real Prometheus and promtool.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { PROBLEM_REASONS } from '../../src/plan/problems.ts';
import { renderChart } from '../support/chart.ts';
import { serveHostsFile } from '../support/coredns.ts';
import { edgeNode, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { ROOT } from '../support/paths.ts';
import { freePort, runProcess, scratch, startProcess } from '../support/process.ts';
import { test } from '../support/test.ts';
import { installPrometheus } from '../support/tools.ts';
import { until } from '../support/wait.ts';

const programs = installPrometheus();
if (!programs) {
  const message = 'The monitoring tests need prometheus and promtool on PATH, or apt-get to fetch them.';
  if (process.env.CI) throw new Error(message);
  console.error(`SKIPPED: ${message}`);
}

const RUNBOOK = readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8');
const ON = { enabled: true };
/** What the Prometheus Operator puts on the series of the chart's metrics Service. */
const TARGET = { job: 'tunnel-dns-controller-metrics', namespace: 'kube-system' };

async function renderMonitoring(values: object = {}, alerts: object = {}) {
  const monitoring = { serviceMonitor: ON, dashboard: ON, alerts: { ...ON, ...alerts } };
  const chart = await renderChart({ ...values, monitoring });
  const { spec } = chart.find('PrometheusRule');
  return { ...chart, rules: spec.groups[0].rules, ruleFile: jsonFile(spec) };
}

/** JSON is YAML too. */
function jsonFile(content: object) {
  const path = join(scratch(), 'file.yaml');
  writeFileSync(path, JSON.stringify(content));
  return path;
}

async function promtool(args: string[], input?: string) {
  const { status, stdout, stderr } = await runProcess(programs.promtool, args, { input });
  expect(status, stdout + stderr).toBe(0);
}

async function startPrometheus(config: object) {
  const address = `127.0.0.1:${await freePort()}`;
  const global = { scrape_interval: '1s', evaluation_interval: '1s' };
  const child = startProcess(programs.prometheus, [
    `--config.file=${jsonFile({ global, ...config })}`,
    `--storage.tsdb.path=${scratch()}`,
    `--web.listen-address=${address}`,
  ]);
  onTestFinished(async () => {
    await child.stop();
  });
  await until('Prometheus', () => child.output().includes('Server is ready') || !child.running());
  if (!child.running()) throw new Error(`Prometheus did not start:\n${child.output()}`);
  return async (query: string) => {
    const response = await fetch(`http://${address}/api/v1/query`, {
      method: 'POST',
      body: new URLSearchParams({ query }),
    });
    const { data, error } = await response.json();
    if (error) throw new Error(`${query}: ${error}`);
    return data.result;
  };
}

describe('the chart', () => {
  test('the ServiceMonitor leads to the metrics ports of both containers, under the job of the alerts', async () => {
    const { objects, find, pod } = await renderMonitoring();
    const { selector, endpoints } = find('ServiceMonitor').spec;
    const selected = objects.filter(({ metadata }) =>
      Object.entries(selector.matchLabels).every(([key, value]) => metadata.labels[key] === value),
    );
    expect(selected).toMatchObject([{ kind: 'Service', metadata: { name: TARGET.job, namespace: TARGET.namespace } }]);
    const { ports, selector: podLabels } = selected[0].spec;
    expect(pod.metadata.labels).toMatchObject(podLabels);
    const containerPorts = pod.spec.containers.flatMap((container) => container.ports);
    const scraped = endpoints
      .map(({ port }) => ports.find(({ name }) => name === port).targetPort)
      .map((target) => containerPorts.find(({ name }) => name === target).containerPort);
    expect(scraped).toEqual([9153, 8080]);
  });

  test('each alert and each problem is in the runbook', async () => {
    const { rules } = await renderMonitoring({}, { runbookUrl: 'https://docs.example/monitoring' });
    expect(RUNBOOK.match(/(?<=^### )TunnelDNS.*/gm)).toEqual(rules.map((rule) => rule.alert));
    for (const { alert, annotations } of rules) {
      expect(annotations.runbook_url).toBe(`https://docs.example/monitoring#${alert.toLowerCase()}`);
    }
    const unlisted = PROBLEM_REASONS.filter((reason) => !RUNBOOK.includes(`| \`${reason}\` `));
    expect(unlisted).toEqual(['no_tunnel_address']);
  });
});

/** Series by the minute, for an hour. */
const series = (name: string, values: string, labels: object = {}) => {
  const pairs = Object.entries({ ...TARGET, pod: 'a', ...labels }).map(([key, value]) => `${key}="${value}"`);
  return { series: `tunnel_dns_${name}{${pairs.join(',')}}`, values };
};
const LEADER = series('leader', '1x60');
const problem = (reason: string, values = '2x60') =>
  ['a', 'b'].map((pod) => series('problems', values, { reason, pod }));
const alertOf = (reason: string) => {
  if (reason === 'no_tunnel_address') return { alertname: 'TunnelDNSNoTunnelAddress', from: 5 };
  const refused = ['no_node_address', 'node_name_refused', 'hostname_refused'].includes(reason);
  return { alertname: refused ? 'TunnelDNSNodesRefused' : 'TunnelDNSProblem', from: 15 };
};

interface Scenario {
  name: string;
  input: object[];
  /** The one alert that fires, and from which minute. */
  alertname?: string;
  from?: number;
}

const SCENARIOS: Scenario[] = [
  {
    name: 'healthy',
    input: [
      LEADER,
      series('leader', '0x60', { pod: 'b' }),
      series('last_sync_timestamp_seconds', [0, 1, 2, 3, 4, 5].map((resync) => `${resync * 600}x9`).join(' ')),
      series('configmap_bytes', '838000x60'),
      ...PROBLEM_REASONS.flatMap((reason) => problem(reason, '0x60')),
    ],
  },
  { name: 'a failover', input: [series('leader', '1x9 0x50'), series('leader', '0x11 1x48', { pod: 'b' })] },
  { name: 'a brief problem', input: [LEADER, ...PROBLEM_REASONS.flatMap((reason) => problem(reason, '1x3 0x56'))] },
  { name: 'only standbys', input: [series('leader', '1x9 0x50')], alertname: 'TunnelDNSNoLeader', from: 15 },
  {
    name: 'only another install',
    input: [series('leader', '1x60', { job: 'other' })],
    alertname: 'TunnelDNSNoLeader',
    from: 5,
  },
  {
    name: 'one replica is cut off',
    input: [
      LEADER,
      series('last_sync_timestamp_seconds', '0+60x60'),
      series('last_sync_timestamp_seconds', '0x60', { pod: 'b' }),
    ],
    alertname: 'TunnelDNSSyncStale',
    from: 27,
  },
  {
    name: 'a large fleet',
    input: [LEADER, series('configmap_bytes', '839000x60')],
    alertname: 'TunnelDNSConfigMapNearLimit',
    from: 15,
  },
  ...PROBLEM_REASONS.map((reason) => ({ name: reason, input: [LEADER, ...problem(reason)], ...alertOf(reason) })),
];

function unitTest({ name, input, alertname, from }: Scenario) {
  const expr = 'count by (alertname) (ALERTS{alertstate="firing"})';
  const firingAt = (minute: number) => ({
    expr,
    eval_time: `${minute}m`,
    exp_samples: alertname && minute >= from ? [{ labels: `{alertname="${alertname}"}`, value: 1 }] : [],
  });
  const minutes = Array.from({ length: 60 }, (_, minute) => minute);
  return { name, interval: '1m', input_series: input, promql_expr_test: minutes.map(firingAt) };
}

describe.skipIf(!programs)('promtool', () => {
  test('each alert fires when it should, once, and no other does', async () => {
    const { ruleFile } = await renderMonitoring();
    await promtool(['check', 'rules', ruleFile]);
    await promtool(['test', 'rules', jsonFile({ rule_files: [ruleFile], tests: SCENARIOS.map(unitTest) })]);
  });

  test.for<[string | number, number]>([
    ['1h30m', 10_860],
    [1800, 3_660],
    ['90', 240],
  ])('with a resync period of %s, a sync is stale after %d s', async ([dnsSyncPeriod, seconds]) => {
    const { rules } = await renderMonitoring({ controller: { dnsSyncPeriod } }, { selector: 'job="mine"' });
    expect(rules[1].expr).toBe(`time() - tunnel_dns_last_sync_timestamp_seconds{job="mine"} > ${seconds}`);
  });

  test("it accepts the controller's metrics", async ({ cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge-1'));
    const controller = await start();
    await controller.waitForLog('records written');
    await promtool(['check', 'metrics'], await controller.scrape());
  });
});

describe.skipIf(!programs)('real Prometheus', () => {
  test('every query of the alerts and the dashboard finds its series', async ({ cluster, start, proxy }) => {
    const { rules, ruleFile, file } = await renderMonitoring();
    const hostsFile = join(scratch(), 'hosts');
    await cluster.create(tunnelService(), edgeNode('edge-1'), edgeNode('edge-2', ['Hostname', 'not valid']));
    const controller = await start([`--hosts-file=${hostsFile}`], { kubeconfig: proxy.kubeconfig });
    const dns = await serveHostsFile(hostsFile);
    onTestFinished(async () => {
      await dns.stop();
    });
    await expect.poll(() => dns.lookup('edge-1')).toEqual([TUNNEL_IP]);
    await until('a watch', () => proxy.watching({ resource: 'nodes' }));
    proxy.disturb({ verb: 'watch' }, (response) => response.destroy());

    const targets = [new URL(controller.metricsUrl).host, `127.0.0.1:${dns.metricsPort}`];
    const query = await startPrometheus({
      rule_files: [ruleFile],
      scrape_configs: [{ job_name: 'ours', static_configs: [{ targets, labels: TARGET }] }],
    });

    const dashboard = JSON.parse(file('tunnel-dns-controller.json'));
    const [, jobMetric] = /^label_values\((\w+), job\)$/.exec(dashboard.templating.list[1].query);
    const { metric } = await until('a scrape', async () => (await query(jobMetric))[0]);
    const panelQueries = dashboard.panels
      .flatMap((panel) => panel.targets)
      .map(({ expr }) => expr.replaceAll('$job', metric.job).replaceAll('$__rate_interval', '1m'));
    // Without its condition, an alert's query has a value at all times.
    const alertQueries = rules.map(({ expr }) => expr.replace(/^absent|> [\d.]+$/, ''));
    for (const expr of [...panelQueries, ...alertQueries]) {
      await expect.poll(() => query(expr), { message: expr }).not.toEqual([]);
    }
    const alerts = async () => (await query('ALERTS')).map((alert) => alert.metric);
    await expect.poll(alerts).toMatchObject([{ alertname: 'TunnelDNSNodesRefused', reason: 'hostname_refused' }]);
  });

  test("the docs' relabelling scrapes a node by its name", async ({ start }) => {
    const { port } = new URL((await start()).metricsUrl);
    const [{ job_name, relabel_configs }] = parse(/^- job_name[^`]*/m.exec(RUNBOOK)[0]);
    // Debian's build cannot discover Nodes, so these are given. Only the name leads to a server.
    const labels = { __meta_kubernetes_node_name: 'localhost' };
    const static_configs = [{ targets: [`127.168.1.2:${port}`], labels }];
    const query = await startPrometheus({ scrape_configs: [{ job_name, relabel_configs, static_configs }] });
    await expect.poll(() => query('up == 1')).toMatchObject([{ metric: { instance: `localhost:${port}` } }]);
  });
});
