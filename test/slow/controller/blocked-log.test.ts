import { execFileSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { CONFIG } from '../../support/cluster.ts';
import { bareEnv } from '../../support/controller.ts';
import { edgeHosts, edgeNode, tunnelConfig, tunnelService } from '../../support/objects.ts';
import { PROGRAM } from '../../support/paths.ts';
import { freePort, scratch, startProcess } from '../../support/process.ts';
import { test } from '../../support/test.ts';
import { until } from '../../support/wait.ts';

/** A FIFO with a reader that reads nothing. */
function unreadPipe() {
  const path = join(scratch(), 'log');
  execFileSync('mkfifo', [path]);
  const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(reader));
  return path;
}

test.for([
  ['a pipe that nobody reads', () => `>${unreadPipe()}`],
  ['a full disk', () => '>/dev/full'],
])('with the log on %s, lines are dropped and counted, and records go on', async ([, redirect], { rig, cluster }) => {
  await cluster.create(tunnelService(), tunnelConfig({}));
  const address = `127.0.0.1:${await freePort()}`;
  const args = [`--kubeconfig=${rig.kubeconfig}`, `--metrics-bind-address=${address}`, '--health-probe-bind-address=0'];
  const script = `exec "$@" ${redirect()} 2>&1`;
  const child = startProcess('/bin/sh', ['-c', script, 'sh', process.execPath, PROGRAM, ...args], { env: bareEnv() });
  onTestFinished(() => child.stop());
  const scrape = async () => (await fetch(`http://${address}/metrics`, { signal: AbortSignal.timeout(5_000) })).text();

  let round = 0;
  await until('dropped lines', async () => {
    // Each bad entry is one line when it comes, and one when it goes.
    const entries = Array.from({ length: 100 }, (_, index) => `${round}x${index}`.padEnd(100, 'x'));
    round++;
    await cluster.patch(CONFIG, { data: { 'http-proxy-ports': entries.join() } });
    return /^tunnel_dns_log_lines_dropped_total [1-9]/m.test(await scrape());
  });
  await cluster.create(edgeNode('a'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  expect(await child.stop('SIGTERM')).toBe(0);
  expect(await cluster.leaseHolder()).toBeFalsy();
});
