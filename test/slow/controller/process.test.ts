import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect } from 'vitest';
import { bareEnv, runProgram } from '../../support/controller.ts';
import { edgeNode, tunnelService } from '../../support/objects.ts';
import { PROGRAM } from '../../support/paths.ts';
import { runProcess, startProcess } from '../../support/process.ts';
import { gate, silence } from '../../support/servers/faults.ts';
import { test } from '../../support/test.ts';

test.for(['SIGTERM', 'SIGINT'])('%s ends it with status 0', async (signal, { cluster, start }) => {
  await cluster.create(tunnelService());
  const controller = await start();
  await controller.waitForLog('records written');
  expect(await controller.stop(signal)).toBe(0);
  expect(controller.logs.filter((line) => line.raw || line.level !== 'info')).toEqual([]);
});

test('it stops cleanly while the API server says nothing', async ({ proxy, start }) => {
  const silent = proxy.inject({}, silence);
  const controller = await start([], proxy);
  await expect.poll(() => silent.hits).toBeGreaterThan(1);
  expect(await controller.stop('SIGTERM')).toBe(0);
});

test('it is healthy from the start, and ready once synced', async ({ proxy, start }) => {
  const nodes = gate();
  const held = proxy.inject({ resource: 'nodes' }, nodes.fault);
  const controller = await start([], proxy);
  await expect.poll(() => held.hits).toBe(1);
  expect([await controller.probe('/healthz'), await controller.probe('/readyz')]).toEqual([200, 503]);
  nodes.open();
  await controller.ready();
  expect(await controller.probe('/other')).toBe(404);
});

test('metrics tell of the work, and name no node', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('edge-xyz', ['Hostname', 'bad xyz']));
  const controller = await start();
  await expect.poll(() => controller.metric('last_sync_timestamp_seconds')).toBeGreaterThan(Date.now() / 1000 - 600);
  expect(await controller.metric('writes_total', { target: 'configmap' })).toBe(1);
  expect(await controller.metric('change_to_write_seconds_count')).toBe(1);
  expect(await controller.metric('configmap_bytes')).toBe((await cluster.records()).length);
  expect(await controller.metric('api_requests_total', { method: 'POST', code: '201' })).toBeGreaterThan(0);
  expect(await controller.metric('reconcile_duration_seconds_count')).toBeGreaterThan(0);
  expect(await controller.metric('build_info')).toBe(1);
  expect(await controller.metric('process_resident_memory_bytes')).toBeGreaterThan(0);
  expect(await controller.scrape()).not.toContain('xyz');
});

test('text logs keep cluster text on one line, and no token reaches any log', async ({ rig, cluster }) => {
  await cluster.create(tunnelService(), edgeNode('edge', ['Hostname', 'a\nb\u001b[2J\u009b']));
  const args = ['--log-format=TEXT', '--log-level=debug', '--metrics-bind-address=0', '--health-probe-bind-address=0'];
  const child = startProcess(process.execPath, [PROGRAM, ...args], { env: bareEnv({ KUBECONFIG: rig.kubeconfig }) });
  await expect.poll(() => child.output()).toMatch(/INFO +records written names=1 added=\["edge"\]/);
  await child.stop('SIGTERM');
  expect(child.output()).toMatch(/WARN +The Hostname/);
  for (const line of child.output().split('\n')) expect(line).toMatch(/^\d{4}-\S+ (INFO|WARN|DEBUG) \P{Cc}+$/u);
  expect(child.output()).not.toContain('serving');
  expect(child.output()).not.toContain(rig.token);
});

test('bad configuration lists every fault, exits 2 and makes no request', async ({ proxy }) => {
  const args = [`--kubeconfig=${proxy.kubeconfig}`, '--profile=owl', '--secure-port', '0', '--colour'];
  const { status, stdout, stderr } = await runProgram(args, { env: { TUNNEL_DNS_DNS_SYNC_PERIOD: 'soon' } });
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr.split('\n')).toEqual([
    'error: bad configuration',
    '  unknown flag "--colour". See --help.',
    '  --profile: "owl" is not valid. It takes one of yurt-tunnel, raven.',
    '  --secure-port: "0" is not valid. It takes a port from 1 to 65535.',
    expect.stringContaining('--dns-sync-period (from TUNNEL_DNS_DNS_SYNC_PERIOD): "soon" is not valid'),
    '',
  ]);
  expect(proxy.calls()).toEqual([]);
});

test('an address in use names its flag', async ({ proxy }) => {
  const squatter = createServer().listen(0, '127.0.0.1');
  await once(squatter, 'listening');
  const address = `--metrics-bind-address=127.0.0.1:${squatter.address().port}`;
  const { status, stderr } = await runProgram([`--kubeconfig=${proxy.kubeconfig}`, address]);
  squatter.close();
  expect(status).toBe(2);
  expect(stderr).toMatch(/^error: --metrics-bind-address cannot be used: .*EADDRINUSE.*\n$/);
});

test('with no cluster configured it guesses none', async () => {
  expect(await runProgram([])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('No cluster is configured'),
  });
});

test('--help and --version answer', async () => {
  expect(await runProgram(['--version'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/),
  });
  for (const args of [['--help'], ['run', '--help']]) {
    expect(await runProgram(args)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/--edge-selector.*Examples/s),
    });
  }
});

test.for(['--leader-elect=true', '--leader-elect=false'])(
  'a namespace that does not exist is named, with %s',
  async (flag, { start }) => {
    const controller = await start(['--namespace=kube-sytem', flag]);
    expect(await controller.waitForLog(/cannot create .*namespaces "kube-sytem" not found/)).toMatchObject({
      level: 'warn',
    });
  },
);

test('a bad kubeconfig is listed with the other faults', async () => {
  const { status, stderr } = await runProgram(['--kubeconfig=/missing', '--log-level=x']);
  expect(status).toBe(2);
  expect(stderr).toMatch(/--log-level: "x".*\n {2}--kubeconfig "\/missing" cannot be used/);
});

test('with no arguments at a terminal it prints its help, and asks no cluster', async ({ proxy }) => {
  const command = `${process.execPath} ${PROGRAM}`;
  const env = bareEnv({ KUBECONFIG: proxy.kubeconfig });
  const result = await runProcess('script', ['--quiet', '--return', '--command', command, '/dev/null'], { env });
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining('Usage: tunnel-dns-controller') });
  expect(proxy.calls()).toEqual([]);
});
