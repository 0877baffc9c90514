// The chart's alerts and dashboard, against real Prometheus and promtool.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { PROBLEM_REASONS } from '../../../src/plan/problems.ts';
import { readPage } from '../../manual/pages.ts';
import { renderChart, selects } from '../../support/chart.ts';
import { SERVICES } from '../../support/cluster.ts';
import { apiServerMirror, cloudNode, controlPlane, edgeNode, TUNNEL_IP, tunnelService } from '../../support/objects.ts';
import { ROOT } from '../../support/paths.ts';
import { freePort, runProcess, scratch, startProcess } from '../../support/process.ts';
import { serveHostsFile } from '../../support/servers/coredns.ts';
import { test } from '../../support/test.ts';
import { installPrometheus } from '../../support/tools/tools.ts';
import { until } from '../../support/wait.ts';

const programs = installPrometheus();

const RUNBOOK = readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8');
const ON = { enabled: true };
/** What the Prometheus Operator puts on the series of the chart's metrics Service. */
const TARGET = { job: 'tunnel-dns-controller-metrics', namespace: 'kube-system' };

const HOST_RESOLVER = 'tunnel-dns-controller-host-resolver';
const EXPOSED = { hostResolver: { ...ON, exposeMetrics: true }, apiserver: { wiring: 'auto' }, doctor: ON };

async function renderMonitoring(values: object = {}, alerts: object = {}, serviceMonitor: object = {}) {
  const monitoring = { serviceMonitor: { ...ON, ...serviceMonitor }, dashboard: ON, alerts: { ...ON, ...alerts } };
  const chart = await renderChart({ ...values, monitoring });
  const { spec } = chart.find('PrometheusRule');
  const { rules } = spec.groups[0];
  return {
    ...chart,
    rules,
    rule: (name: string) => rules.find(({ alert }) => alert === name),
    ruleFile: jsonFile(spec),
  };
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
    const { objects, find, pod } = await renderMonitoring(EXPOSED);
    const { selector, endpoints } = find('ServiceMonitor', 'tunnel-dns-controller').spec;
    const selected = objects.filter(({ metadata }) => selects(selector.matchLabels, metadata.labels));
    expect(selected).toMatchObject([{ kind: 'Service', metadata: { name: TARGET.job, namespace: TARGET.namespace } }]);
    const { ports, selector: podLabels } = selected[0].spec;
    expect(pod.metadata.labels).toMatchObject(podLabels);
    const containerPorts = pod.spec.containers.flatMap((container) => container.ports);
    const scraped = endpoints
      .map(({ port }) => ports.find(({ name }) => name === port).targetPort)
      .map((target) => containerPorts.find(({ name }) => name === target).containerPort);
    expect(scraped).toEqual([9153, 8080]);
  });

  test('the host resolvers are scraped as a job of their own, once their metrics are exposed', async () => {
    expect((await renderMonitoring({ hostResolver: ON })).find('ServiceMonitor', HOST_RESOLVER)).toBeUndefined();
    const { objects, find, hostPod, writerPod, pod } = await renderMonitoring(EXPOSED);
    const { selector, endpoints } = find('ServiceMonitor', HOST_RESOLVER).spec;
    const services = objects.filter(
      ({ kind, metadata }) => kind === 'Service' && selects(selector.matchLabels, metadata.labels),
    );
    expect(services).toMatchObject([{ metadata: { name: HOST_RESOLVER } }]);
    const { ports, selector: podLabels } = services[0].spec;
    const pods = [hostPod, writerPod, pod].filter(({ metadata }) => selects(podLabels, metadata.labels));
    const scraped = endpoints
      .map(({ port }) => ports.find(({ name }) => name === port).targetPort)
      .map((target) => pods.map(({ spec }) => spec.containers[0].ports.find(({ name }) => name === target)?.hostPort));
    expect(scraped).toEqual([
      [10533, undefined],
      [undefined, 10531],
    ]);
    expect(endpoints[0].relabelings).toMatchObject([{ targetLabel: 'node' }]);
  });

  test('the ServiceMonitor takes relabelings, and from another namespace it still finds ours', async () => {
    const relabelings = [{ targetLabel: 'site', replacement: 'a' }];
    const metricRelabelings = [{ sourceLabels: ['__name__'], regex: 'nodejs_.*', action: 'drop' }];
    const namespace = 'monitoring';
    const { find } = await renderMonitoring({}, { namespace }, { namespace, relabelings, metricRelabelings });
    expect(find('ServiceMonitor')).toMatchObject({
      metadata: { namespace },
      spec: {
        namespaceSelector: { matchNames: [TARGET.namespace] },
        endpoints: Array(2).fill({ relabelings, metricRelabelings }),
      },
    });
    expect(find('PrometheusRule').metadata.namespace).toBe(namespace);
    expect(find('Service', TARGET.job).metadata.namespace).toBe(TARGET.namespace);
  });

  test('all alerts, or a single one, take labels, and one can be turned off', async () => {
    const rules = {
      TunnelDNSProblem: { labels: { severity: 'info', team: 'dns' } },
      TunnelDNSSyncStale: { enabled: false },
    };
    const { rule } = await renderMonitoring({}, { ruleLabels: { team: 'edge' }, rules });
    expect(rule('TunnelDNSProblem').labels).toEqual({ severity: 'info', team: 'dns' });
    expect(rule('TunnelDNSNoLeader').labels).toEqual({ severity: 'critical', team: 'edge' });
    expect(rule('TunnelDNSSyncStale')).toBeUndefined();
    await expect(renderMonitoring({}, { rules: { NoLeader: {} } })).rejects.toThrow(
      /NoLeader, which is not an alert.*TunnelDNSNoLeader/,
    );
  });

  test('there is no alert for a DNS server that is not installed', async () => {
    const { rule } = await renderMonitoring({ dns: { enabled: false } });
    expect([rule('TunnelDNSNotAnswering'), rule('TunnelDNSHostResolverDown')]).toEqual([undefined, undefined]);
  });

  test('each alert and each problem is in the runbook', async () => {
    const { rules } = await renderMonitoring(EXPOSED, { runbookUrl: 'https://docs.example/monitoring' });
    expect(RUNBOOK.match(/(?<=^### )TunnelDNS.*/gm)).toEqual(rules.map((rule) => rule.alert));
    for (const { alert, annotations } of rules) {
      expect(annotations.runbook_url).toBe(`https://docs.example/monitoring#${alert.toLowerCase()}`);
    }
    for (const reason of PROBLEM_REASONS) {
      const section = RUNBOOK.split('\n### ').find((text) => text.startsWith(`${alertOf(reason).alertname}\n`));
      expect(section).toContain(`\`${reason}\``);
    }
  });
});

/** Series by the minute, for an hour. */
const anySeries = (name: string, values: string, labels: object) => {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
  return { series: `${name}{${pairs.join(',')}}`, values };
};
const series = (name: string, values: string, labels: object = {}) =>
  anySeries(`tunnel_dns_${name}`, values, { ...TARGET, pod: 'a', ...labels });
const entries = (values: string, labels: object = {}) =>
  anySeries('coredns_hosts_entries', values, { ...TARGET, pod: 'a', ...labels });
const LEADER = series('leader', '1x60');
const problem = (reason: string, values = '2x60') =>
  ['a', 'b'].map((pod) => series('problems', values, { reason, pod }));
const apiServers = (wired: string, unwired: string) => [
  series('apiservers', wired, { prefers_hostname: 'true' }),
  series('apiservers', unwired, { prefers_hostname: 'false' }),
];

const wiring = (node: string, state: string, reason: string, values: string) =>
  ['a', 'b'].map((pod) => series('wiring', values, { node, state, reason, pod }));

/** What kube-state-metrics says of a node, of the resolver on it if `ready` is given, and of the writer. */
function host(node: string, roles: string[], ready?: string, writerReady = '1x60') {
  const podOf = (daemonSet: string, values: string) => {
    const pod = { namespace: TARGET.namespace, pod: `${daemonSet}-${node}` };
    return [
      anySeries('kube_pod_info', '1x60', { ...pod, node, created_by_kind: 'DaemonSet', created_by_name: daemonSet }),
      anySeries('kube_pod_status_ready', values, { ...pod, condition: 'true' }),
    ];
  };
  return [
    ...roles.map((role) => anySeries('kube_node_role', '1x60', { node, role })),
    ...(ready ? podOf(HOST_RESOLVER, ready) : []),
    ...podOf('tunnel-dns-controller-host-writer', writerReady),
  ];
}

const DOCTOR = { namespace: TARGET.namespace, cronjob: 'tunnel-dns-controller-doctor' };
const nextRun = (values: string) => anySeries('kube_cronjob_next_schedule_time', values, DOCTOR);

/** What kube-state-metrics says of a Job that starts in this minute, and ends 3 minutes later. */
function doctorJob(minute: number, end: 'failed' | 'complete', name = `${DOCTOR.cronjob}-${minute}`) {
  const job = { namespace: TARGET.namespace, job_name: name };
  return [
    anySeries('kube_job_status_start_time', `_x${minute} ${minute * 60}x60`, job),
    anySeries(`kube_job_${end}`, `_x${minute + 3} 1x60`, { ...job, condition: 'true' }),
    anySeries(`kube_job_${end}`, `_x${minute + 3} 0x60`, { ...job, condition: 'false' }),
  ];
}

function alertOf(reason: string) {
  if (reason === 'tunnel_down') return { alertname: 'TunnelDNSTunnelDown', from: 2 };
  if (reason === 'nameserver_gone') return { alertname: 'TunnelDNSNameserverGone', from: 2 };
  if (reason === 'edge_selector_unmatched') return { alertname: 'TunnelDNSEdgeSelectorUnmatched', from: 2 };
  if (reason === 'no_tunnel_address') return { alertname: 'TunnelDNSNoTunnelAddress', from: 5 };
  if (reason === 'input_stale') return { alertname: 'TunnelDNSInputStale', from: 2, count: 2 };
  if (reason === 'write_failed') return { alertname: 'TunnelDNSWriteFailed', from: 2 };
  const refused = [
    'no_node_address',
    'node_name_refused',
    'hostname_refused',
    'name_protected',
    'name_taken',
    'tunnel_bypassed',
  ].includes(reason);
  return { alertname: refused ? 'TunnelDNSNodesRefused' : 'TunnelDNSProblem', from: 15 };
}

interface Scenario {
  name: string;
  input: object[];
  /** CoreDNS's series. By default one replica serves the records. */
  dns?: object[];
  /** By default doctor runs every 15 minutes. */
  schedule?: object[];
  /** The one alert that fires, in which minutes, and for how many replicas or hosts. */
  alertname?: string;
  from?: number;
  to?: number;
  count?: number;
}

const SCENARIOS: Scenario[] = [
  {
    name: 'healthy',
    input: [
      LEADER,
      series('leader', '0x60', { pod: 'b' }),
      series('last_sync_timestamp_seconds', [0, 1, 2, 3, 4, 5].map((resync) => `${resync * 600}x9`).join(' ')),
      series('configmap_bytes', '838000x60'),
      series('log_lines_dropped_total', '7x60'),
      ...PROBLEM_REASONS.flatMap((reason) => problem(reason, '0x60')),
      ...apiServers('3x60', '0x60'),
      ...host('cp-1', ['control-plane', 'master'], '1x60'),
      ...host('worker-1', ['worker']),
    ],
  },
  { name: 'a failover', input: [series('leader', '1x9 0x50'), series('leader', '0x11 1x48', { pod: 'b' })] },
  {
    name: 'a brief problem',
    input: [
      LEADER,
      ...PROBLEM_REASONS.flatMap((reason) => problem(reason, alertOf(reason).from > 2 ? '1x3 0x56' : '1x1 0x58')),
    ],
  },
  { name: 'one CoreDNS is dead', input: [LEADER], dns: [entries('3x9 stale'), entries('3x60', { pod: 'b' })] },
  {
    name: "every CoreDNS of ours is dead, and the cluster's is not",
    input: [LEADER],
    dns: [entries('3x9 stale'), entries('3x60', { job: 'coredns' })],
    alertname: 'TunnelDNSNotAnswering',
    from: 12,
  },
  {
    name: 'CoreDNS has no records',
    input: [LEADER],
    dns: [entries('0x60')],
    alertname: 'TunnelDNSNotAnswering',
    from: 2,
  },
  { name: 'a resolver restarts', input: [LEADER, ...host('cp-1', ['master'], '1x9 0x3 1x46')] },
  {
    name: 'a resolver is not ready',
    input: [LEADER, ...host('cp-1', ['control-plane', 'master'], '1x9 0x50'), ...host('cp-2', ['master'], '1x60')],
    alertname: 'TunnelDNSHostResolverDown',
    from: 15,
  },
  {
    name: 'two hosts have no resolver at all',
    input: [
      LEADER,
      ...host('cp-1', ['control-plane']),
      ...host('cp-2', ['master']),
      ...host('cp-3', ['master'], '1x60'),
    ],
    alertname: 'TunnelDNSHostResolverDown',
    from: 5,
    count: 2,
  },
  {
    name: 'a resolver cannot be scraped, and there is no kube-state-metrics',
    input: [
      LEADER,
      anySeries('up', '1x9 0x50', { ...TARGET, job: HOST_RESOLVER, endpoint: 'dns-metrics', node: 'cp-1' }),
    ],
    alertname: 'TunnelDNSHostResolverDown',
    from: 15,
  },
  {
    name: 'a writer is not ready',
    input: [LEADER, ...host('cp-1', ['master'], '1x60', '1x9 0x50')],
    alertname: 'TunnelDNSHostWriterDown',
    from: 15,
  },
  {
    name: 'a writer cannot be scraped',
    input: [LEADER, anySeries('up', '1x9 0x50', { ...TARGET, job: HOST_RESOLVER, endpoint: 'metrics', node: 'cp-1' })],
    alertname: 'TunnelDNSHostWriterDown',
    from: 15,
  },
  {
    name: 'a resolver cannot read the cluster',
    input: [LEADER, series('problems', '1x60', { job: HOST_RESOLVER, reason: 'input_stale' })],
    alertname: 'TunnelDNSInputStale',
    from: 2,
  },
  {
    name: 'one still prefers Hostname, but has lost our nameserver',
    input: [
      LEADER,
      ...apiServers('1x60', '0x60'),
      series('apiserver_nameservers', '1x9 0x50', { in_cluster: 'true' }),
      series('apiserver_nameservers', '0x9 1x50', { in_cluster: 'false' }),
    ],
    alertname: 'TunnelDNSAPIServerNotWired',
    from: 25,
  },
  {
    name: 'an agent is down',
    input: [
      LEADER,
      anySeries('kube_daemonset_status_number_unavailable', '0x9 1x50', {
        namespace: TARGET.namespace,
        daemonset: 'tunnel-dns-controller-agent',
      }),
    ],
    alertname: 'TunnelDNSAgentDown',
    from: 25,
  },
  { name: 'no kube-apiserver was ever wired', input: [LEADER, ...apiServers('0x60', '3x60')] },
  { name: 'they are wired one by one', input: [LEADER, ...apiServers('0x9 1x4 2x4 3x40', '3x9 2x4 1x4 0x40')] },
  {
    name: 'one of three has lost its wiring',
    input: [LEADER, ...apiServers('2x60', '1x60')],
    alertname: 'TunnelDNSAPIServerNotWired',
    from: 15,
  },
  {
    name: 'the only one loses its wiring, our pods are replaced, and it is wired again',
    input: [
      LEADER,
      ...apiServers('1x9 stale', '0x9 stale'),
      series('apiservers', '_x10 1x29 0x20', { prefers_hostname: 'false', pod: 'new' }),
    ],
    alertname: 'TunnelDNSAPIServerNotWired',
    from: 25,
    to: 39,
  },
  {
    name: 'a host waits for its turn, and is wired',
    input: [LEADER, ...wiring('cp-1', 'waiting', 'locked', '1x19 stale'), ...wiring('cp-1', 'wired', '', '_x20 1x40')],
  },
  {
    name: 'a change is restored and halts another host, until the first host leaves',
    input: [
      LEADER,
      ...wiring('cp-1', 'restored', 'not_ready', '1x29 stale'),
      ...wiring('cp-2', 'waiting', 'halted', '1x60'),
    ],
    alertname: 'TunnelDNSWiringStopped',
    from: 10,
    to: 29,
  },
  {
    name: 'a host waits for one thing after another',
    input: [
      LEADER,
      ...wiring('cp-1', 'waiting', 'quiet_period', '1x29 stale'),
      ...wiring('cp-1', 'waiting', 'apiserver_not_ready', '_x30 1x30'),
    ],
    alertname: 'TunnelDNSWiringWaiting',
    from: 60,
  },
  {
    name: 'the log is blocked',
    input: [LEADER, series('log_lines_dropped_total', '0x9 1+1x50')],
    alertname: 'TunnelDNSLogLinesDropped',
    from: 15,
  },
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
  {
    name: 'a Job of another CronJob fails',
    input: [LEADER, ...doctorJob(1, 'complete'), ...doctorJob(9, 'failed', 'backup-9')],
  },
  {
    name: 'doctor passes, fails twice, and passes',
    input: [
      LEADER,
      ...(['complete', 'failed', 'failed', 'complete'] as const).flatMap((end, run) => doctorJob(1 + 15 * run, end)),
    ],
    alertname: 'TunnelDNSDoctorFailed',
    from: 21,
    to: 48,
  },
  {
    name: 'doctor has never passed',
    input: [LEADER, ...doctorJob(1, 'failed')],
    alertname: 'TunnelDNSDoctorFailed',
    from: 6,
  },
  { name: 'doctor runs once a day', input: [LEADER], schedule: [nextRun('86400x60')] },
  {
    name: 'doctor misses its runs',
    input: [LEADER],
    schedule: [nextRun('900x60')],
    alertname: 'TunnelDNSDoctorNotRunning',
    from: 35,
  },
  {
    name: 'doctor is suspended',
    input: [LEADER],
    schedule: [nextRun('900x9 stale')],
    alertname: 'TunnelDNSDoctorNotRunning',
    from: 25,
  },
  ...PROBLEM_REASONS.map((reason) => ({ name: reason, input: [LEADER, ...problem(reason)], ...alertOf(reason) })),
];

const firing = (at: string, alertname?: string, value = 1) => ({
  expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
  eval_time: at,
  exp_samples: alertname ? [{ labels: `{alertname="${alertname}"}`, value }] : [],
});

function unitTest({
  name,
  input,
  dns = [entries('3x60')],
  alertname,
  from,
  to = 60,
  count,
  schedule = [nextRun('900x15 1800x14 2700x14 3600x14')],
}: Scenario) {
  const checks = Array.from({ length: 61 }, (_, minute) =>
    firing(`${minute}m`, minute >= from && minute <= to ? alertname : undefined, count),
  );
  return { name, interval: '1m', input_series: [...input, ...dns, ...schedule], promql_expr_test: checks };
}

describe('promtool', () => {
  test('each alert fires when it should, once, and no other does', async () => {
    const { ruleFile, rules } = await renderMonitoring(EXPOSED);
    expect(SCENARIOS.map(({ alertname }) => alertname)).toEqual(
      expect.arrayContaining(rules.map(({ alert }) => alert)),
    );
    await promtool(['check', 'rules', ruleFile]);
    await promtool(['test', 'rules', jsonFile({ rule_files: [ruleFile], tests: SCENARIOS.map(unitTest) })]);
  });

  test('with their metrics closed, kube-state-metrics alone tells of the host resolvers', async () => {
    const { ruleFile } = await renderMonitoring({ hostResolver: ON });
    const tests = SCENARIOS.filter(({ input }) => JSON.stringify(input).includes('kube_node_role')).map(unitTest);
    await promtool(['test', 'rules', jsonFile({ rule_files: [ruleFile], tests })]);
  });

  test('a lost wiring still alerts after more than a week', async () => {
    const rules = [(await renderMonitoring()).rule('TunnelDNSAPIServerNotWired')];
    const tests = [
      {
        interval: '5m',
        input_series: apiServers('1x2 0x2600', '0x2 1x2600'),
        promql_expr_test: [firing('9d', 'TunnelDNSAPIServerNotWired')],
      },
    ];
    const rule_files = [jsonFile({ groups: [{ name: 'ours', rules }] })];
    await promtool(['test', 'rules', jsonFile({ rule_files, evaluation_interval: '5m', tests })]);
  });

  test.for<[string | number, number]>([
    ['1h30m', 10_860],
    [1800, 3_660],
    ['90', 240],
  ])('with a resync period of %s, a sync is stale after %d s', async ([dnsSyncPeriod, seconds]) => {
    const { rule } = await renderMonitoring({ controller: { dnsSyncPeriod } }, { selector: 'job="mine"' });
    expect(rule('TunnelDNSSyncStale').expr).toBe(
      `time() - tunnel_dns_last_sync_timestamp_seconds{job="mine"} > ${seconds}`,
    );
  });

  test("it accepts the controller's metrics", async ({ cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge-1'));
    const controller = await start();
    await controller.waitForLog('records written');
    await promtool(['check', 'metrics'], await controller.scrape());
  });
});

describe('real Prometheus', () => {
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
    const alertQueries = rules.map(({ expr }) => expr.replace(/^absent|> [\d.]+$/gm, ''));
    for (const expr of [...panelQueries, ...alertQueries]) {
      await expect.poll(() => query(expr), { message: expr }).not.toEqual([]);
    }
    const alerts = async () => (await query('ALERTS')).map((alert) => alert.metric);
    await expect.poll(alerts).toMatchObject([{ alertname: 'TunnelDNSNodesRefused', reason: 'hostname_refused' }]);
  });

  test('outages in which every record is right raise critical alerts, until they end', async ({ cluster, start }) => {
    const { rules } = await renderMonitoring();
    const critical = rules.filter(({ expr, labels }) => labels.severity === 'critical' && expr.includes('_problems'));
    const wired = { dnsPolicy: 'None', dnsConfig: { nameservers: ['127.96.0.53'] } };
    const dnsService = (clusterIP) => tunnelService({ clusterIP, ports: [{ port: 53, protocol: 'UDP' }] }, 'dns');
    const metadata = { name: 'x-tunnel-server-internal-svc', namespace: 'kube-system' };
    await cluster.create(tunnelService(), dnsService('127.96.0.54'), { apiVersion: 'v1', kind: 'Endpoints', metadata });
    await cluster.create(
      edgeNode('edge'),
      controlPlane(cloudNode('cp', '127.1.0.1')),
      apiServerMirror('cp', [], wired),
    );
    const controller = await start(['--edge-selector=typo']);
    // The test under promtool covers how long each alert waits.
    const ruleFile = jsonFile({ groups: [{ name: 'ours', rules: critical.map((rule) => ({ ...rule, for: '0s' })) }] });
    const static_configs = [{ targets: [new URL(controller.metricsUrl).host], labels: TARGET }];
    const query = await startPrometheus({
      rule_files: [ruleFile],
      scrape_configs: [{ job_name: 'ours', static_configs }],
    });
    const firing = async () =>
      (await query('ALERTS{alertstate="firing"}')).map(({ metric }) => metric.alertname).sort();
    await expect
      .poll(firing)
      .toEqual(['TunnelDNSEdgeSelectorUnmatched', 'TunnelDNSNameserverGone', 'TunnelDNSTunnelDown']);

    // The API server takes no loopback address here. Nothing connects to this one.
    const subsets = [{ addresses: [{ ip: '192.0.2.1' }] }];
    await cluster.patch(`/api/v1/namespaces/kube-system/endpoints/${metadata.name}`, { subsets });
    await cluster.delete(`${SERVICES}/dns`);
    await cluster.create(dnsService('127.96.0.53'));
    await cluster.label('edge', { typo: '' });
    await expect.poll(firing).toEqual([]);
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

  test("the docs' values for kube-prometheus-stack scrape each node by its name", async ({ start }) => {
    const { port } = new URL((await start()).metricsUrl);
    const values = parse(readPage('docs/install.md').blocks('kube-prometheus-stack', 1, 'yaml')[0]);
    // The Prometheus Operator sets `node` on a kubelet's target before these rules run.
    const jobs = [
      ...Object.values(values.kubelet.serviceMonitor).map((rules) => [rules, 'node']),
      [values['prometheus-node-exporter'].prometheus.monitor.relabelings, '__meta_kubernetes_pod_node_name'],
    ];
    const scrape_configs = jobs.map(([rules, label], index) => ({
      job_name: `job-${index}`,
      relabel_configs: rules.map(({ sourceLabels, targetLabel, ...rule }) => ({
        ...rule,
        source_labels: sourceLabels,
        target_label: targetLabel,
      })),
      static_configs: [{ targets: [`127.168.1.2:${port}`], labels: { [label]: 'localhost' } }],
    }));
    const query = await startPrometheus({ scrape_configs });
    await expect.poll(() => query(`up{instance="localhost:${port}"} == 1`)).toHaveLength(5);
    expect(await query('up{metrics_path="/metrics"}')).toHaveLength(4);
  });
});
