// The way out where a record keeps kube-apiserver down, and so no flag of a pod can be changed.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { edgeNode, TUNNEL_IP, tunnelService } from '../../support/objects.ts';
import { scratch } from '../../support/process.ts';
import { serveHostsFile } from '../../support/servers/coredns.ts';
import { status } from '../../support/servers/faults.ts';
import { test } from '../../support/test.ts';

test('a record that is removed by hand stays out until the API server is back', async ({
  cluster,
  proxy,
  start,
  onTestFinished,
}) => {
  const path = join(scratch(), 'hosts');
  const flags = [`--hosts-file=${path}`, '--hosts-file-only', '--dns-sync-period=1s'];
  await cluster.create(tunnelService(), edgeNode('edge'), edgeNode('etcd-1'));
  const first = await start(flags, proxy);
  await first.ready();
  const dns = await serveHostsFile(path);
  onTestFinished(() => dns.stop());
  expect(await dns.lookup('etcd-1')).toEqual([TUNNEL_IP]);

  const outage = proxy.inject({}, status(503));
  const afterRetries = async () => {
    const hits = outage.hits;
    await expect.poll(() => outage.hits).toBeGreaterThan(hits + 20);
  };
  await afterRetries();
  // The command of docs/rules.md.
  execFileSync('sed', ['-i', '/[[:space:]]etcd-1$/d', path]);
  await expect.poll(() => dns.lookup('etcd-1')).toEqual([]);
  await afterRetries();
  await first.stop();
  await start(flags, proxy);
  await afterRetries();
  expect([await dns.lookup('etcd-1'), await dns.lookup('edge')]).toEqual([[], [TUNNEL_IP]]);

  outage.remove();
  await expect.poll(() => dns.lookup('etcd-1')).toEqual([TUNNEL_IP]);
});
