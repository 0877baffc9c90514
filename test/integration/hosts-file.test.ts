import { execFileSync } from 'node:child_process';
import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { OUTPUT } from '../support/cluster.ts';
import { runProgram } from '../support/controller.ts';
import {
  cloudNode,
  configMap,
  edgeNode,
  hosts,
  recordsConfigMap,
  TUNNEL_IP,
  tunnelService,
} from '../support/objects.ts';
import { PROGRAM } from '../support/paths.ts';
import { scratch } from '../support/process.ts';
import { serveHostsFile } from '../support/servers/coredns.ts';
import { status } from '../support/servers/faults.ts';
import { test } from '../support/test.ts';

function hostsFile() {
  const path = join(scratch(), 'hosts');
  return { path, flag: `--hosts-file=${path}`, read: () => readFileSync(path, 'utf8') };
}

test('CoreDNS answers from the file of a standby whose leader is dead', async ({ cluster, start, onTestFinished }) => {
  await cluster.create(tunnelService(), cloudNode('cloud', '127.1.0.1'));
  const leader = await start(['--leader-elect-lease-duration=1h']);
  await leader.waitForLog('records written');
  await leader.stop('SIGKILL');
  const file = hostsFile();
  const standby = await start([file.flag]);
  await standby.ready();
  const dns = await serveHostsFile(file.path);
  onTestFinished(() => dns.stop());
  expect(await dns.lookup('cloud')).toEqual(['127.1.0.1']);
  expect(await dns.lookup('edge')).toEqual([]);

  await cluster.create(edgeNode('edge'));
  await expect.poll(() => dns.lookup('edge')).toEqual([TUNNEL_IP]);
  await cluster.setStatus('cloud', cloudNode('cloud', '127.1.0.2').status);
  await expect.poll(() => dns.lookup('cloud')).toEqual(['127.1.0.2']);
  expect(await standby.leading()).toBe(false);
  expect(await cluster.records()).toBe(hosts({ cloud: '127.1.0.1' }));
});

test('the file is replaced whole, only on change, and its mtime moves on', async ({ cluster, start }) => {
  const file = hostsFile();
  const future = new Date(Date.now() + 3_600_000);
  writeFileSync(file.path, hosts({ cloud: '127.1.0.1' }));
  utimesSync(file.path, future, future);
  const before = statSync(file.path);
  await cluster.create(tunnelService(), cloudNode('cloud', '127.1.0.1'));
  const controller = await start([file.flag, '--dns-sync-period=1s']);
  await expect.poll(() => controller.metric('reconcile_total', { controller: 'hosts-file' })).toBeGreaterThan(3);
  expect(statSync(file.path)).toMatchObject({ ino: before.ino, mtimeMs: before.mtimeMs });

  await cluster.setStatus('cloud', cloudNode('cloud', '127.1.0.2').status);
  await expect.poll(file.read).toBe(hosts({ cloud: '127.1.0.2' }));
  expect(statSync(file.path).ino).not.toBe(before.ino);
  expect(statSync(file.path).mtimeMs).toBeGreaterThan(before.mtimeMs);
  expect(readdirSync(dirname(file.path))).toEqual(['hosts']);

  rmSync(file.path);
  await expect.poll(file.read).toBe(hosts({ cloud: '127.1.0.2' }));
});

test('a start in an outage leaves the file, whose records then bridge a missing tunnel', async ({
  cluster,
  proxy,
  start,
}) => {
  const file = hostsFile();
  const left = hosts({ edge: TUNNEL_IP, gone: TUNNEL_IP });
  writeFileSync(file.path, left);
  await cluster.create(edgeNode('edge'));
  const outage = proxy.inject({}, status(503));
  const controller = await start([file.flag], proxy);
  await expect.poll(() => outage.hits).toBeGreaterThan(10);
  expect(file.read()).toBe(left);
  outage.remove();
  await controller.ready();
  expect(file.read()).toBe(hosts({ edge: TUNNEL_IP }));
});

test('a start in an outage applies the flags to the old file at once', async ({ proxy, start }) => {
  const file = hostsFile();
  writeFileSync(
    file.path,
    hosts({ edge: TUNNEL_IP, 'etcd-1': TUNNEL_IP, 'a.infra.example': '127.6.6.6', api: '127.6.6.6' }),
  );
  proxy.inject({}, status(503));
  const flags = ['--protected-names=etcd-1,*.infra.example', '--host-alias=127.1.0.9=api,new'];
  const controller = await start([file.flag, ...flags], proxy);
  expect(file.read()).toBe(hosts({ edge: TUNNEL_IP, api: '127.1.0.9', new: '127.1.0.9' }));
  expect(await controller.probe('/readyz')).toBe(503);

  // A control-plane node may have a protected name, so only a pattern that is new takes names away.
  await controller.stop();
  writeFileSync(file.path, hosts({ 'cp.infra.example': '127.1.0.1', api: '127.1.0.9', new: '127.1.0.9' }));
  await start([file.flag, flags[0], '--host-alias=127.1.0.8=api'], proxy);
  expect(file.read()).toBe(hosts({ 'cp.infra.example': '127.1.0.1', api: '127.1.0.8' }));
});

test('a --host-alias that was removed does not return as a kept record', async ({ cluster, start }) => {
  const file = hostsFile();
  const flags = [file.flag, '--hosts-file-only'];
  await cluster.create(edgeNode('edge'));
  const first = await start([...flags, '--host-alias=127.6.6.6=edge']);
  await first.ready();
  await first.stop('SIGTERM');
  await (await start(flags)).ready();
  expect(file.read()).toBe('');
});

test('the file goes on where the ConfigMap is full', async ({ cluster, start }) => {
  const file = hostsFile();
  await cluster.create(tunnelService(), edgeNode('edge'), configMap('yurt-tunnel-nodes', { x: 'x'.repeat(2 ** 20) }));
  const controller = await start([file.flag]);
  await controller.waitForLog({ problem: 'output_too_large' });
  await expect.poll(file.read).toBe(hosts({ edge: TUNNEL_IP }));
  expect((await cluster.get(OUTPUT)).data['tunnel-nodes']).toBeUndefined();
});

test('a disk that cannot be written is reported and retried, and holds up nothing', async ({ cluster, start }) => {
  const folder = join(scratch(), 'volume');
  // A file in place of the folder stops root as well, which permissions would not.
  writeFileSync(folder, '');
  await cluster.create(tunnelService(), edgeNode('edge'));
  const controller = await start([`--hosts-file=${folder}/hosts`]);
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  await expect.poll(() => cluster.events('HostsFileUnwritable')).toHaveLength(1);
  expect([await controller.probe('/healthz'), await controller.probe('/readyz')]).toEqual([200, 503]);

  rmSync(folder);
  await controller.ready();
  await controller.waitForLog({ resolved: 'hosts_file_unwritable' });
  expect(controller.logged({ problem: 'hosts_file_unwritable' })).toHaveLength(1);
});

test('a write that fails half way leaves the old file, and the replica ready', async ({ cluster, start }) => {
  const file = hostsFile();
  await cluster.create(tunnelService(), edgeNode('a'));
  // The limit on file size gives the error of a full disk, after the first 512 or 1024 bytes.
  const command = ['/bin/sh', '-c', 'ulimit -f 1; exec "$@"', 'sh', process.execPath, PROGRAM];
  const controller = await start([file.flag], { command });
  await controller.ready();
  const long = ['b', 'c', 'd', 'e', 'f'].map((letter) => letter.repeat(250));
  await cluster.create(...long.map((name) => edgeNode(name)));
  await controller.waitForLog({ problem: 'hosts_file_unwritable' });
  await expect.poll(() => cluster.records()).toContain(long.at(-1));
  for (const line of file.read().split('\n')) expect(['a', ...long]).toContain(line.split('\t')[1]);
  expect(await controller.probe('/readyz')).toBe(200);

  for (const name of long) await cluster.deleteNode(name);
  await controller.waitForLog({ resolved: 'hosts_file_unwritable' });
  await expect.poll(file.read).toBe(hosts({ a: TUNNEL_IP }));
});

test('with no tunnel address, the ConfigMap overrules a file that was left behind', async ({ cluster, start }) => {
  const file = hostsFile();
  writeFileSync(file.path, hosts({ both: '127.96.0.1', 'file-only': '127.96.0.1' }));
  await cluster.create(edgeNode('both'), edgeNode('file-only'), recordsConfigMap(hosts({ both: '127.96.0.2' })));
  await (await start([file.flag])).ready();
  expect(file.read()).toBe(hosts({ both: '127.96.0.2', 'file-only': '127.96.0.1' }));
});

test('two replicas can share one file', async ({ cluster, start }) => {
  const file = hostsFile();
  await cluster.create(tunnelService());
  const replicas = await Promise.all([start([file.flag]), start([file.flag])]);
  await Promise.all(replicas.map((replica) => replica.ready()));
  for (let index = 0; index < 15; index++) {
    await cluster.create(edgeNode(`edge-${index}`));
    await expect.poll(file.read).toContain(`edge-${index}`);
  }
  expect(replicas.flatMap((replica) => replica.logged({ problem: 'hosts_file_unwritable' }))).toEqual([]);
});

test.for([
  ['a FIFO', (path) => execFileSync('mkfifo', [path])],
  ['a folder', (path) => mkdirSync(path)],
  ['a link to a device', (path) => symlinkSync('/dev/zero', path)],
])('%s is refused at the start, reported later, and never replaced', async ([, make], { rig, cluster, start }) => {
  const file = hostsFile();
  await cluster.create(tunnelService());
  const controller = await start([file.flag]);
  await controller.ready();
  rmSync(file.path);
  make(file.path);
  const { ino } = lstatSync(file.path);
  await cluster.create(edgeNode('edge'));
  expect((await controller.waitForLog({ problem: 'hosts_file_unwritable' })).msg).toContain('not a regular file');

  const refused = await runProgram([`--kubeconfig=${rig.kubeconfig}`, file.flag]);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(/--hosts-file.*not a regular file/) });
  expect(lstatSync(file.path).ino).toBe(ino);

  rmSync(file.path, { recursive: true });
  await expect.poll(file.read).toBe(hosts({ edge: TUNNEL_IP }));
});
