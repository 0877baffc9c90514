// We are kube-apiserver's first nameserver for etcd's name too, and must never keep it from starting.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { TUNNEL_IP } from '../../support/objects.ts';
import { ROOT } from '../../support/paths.ts';
import { scratch, startProcess } from '../../support/process.ts';
import { unshare } from '../../support/tools/tools.ts';

const ENTER = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && mount --bind "$0" /etc/resolv.conf && exec "$@" "$0"';

test('kube-apiserver finds etcd by a short name under its second search domain, whatever we do', {
  timeout: 400_000,
}, async () => {
  const resolvConf = join(scratch(), 'resolv.conf');
  writeFileSync(resolvConf, '');
  const starts = [];
  const script = [process.execPath, '--import=tsx', 'test/support/servers/etcd-by-name.ts'];
  const child = startProcess(unshare(), ['-rmn', 'sh', '-c', ENTER, resolvConf, ...script], {
    cwd: ROOT,
    onLine: (line) => line.startsWith('{"when"') && starts.push(JSON.parse(line)),
  });
  onTestFinished(() => void child.stop());
  expect(await child.exited, child.output()).toBe(0);

  // What the first nameserver says of edge-1, and of each name under which etcd is looked up.
  const down = Array(4).fill('ECONNREFUSED');
  const up = [[TUNNEL_IP], ...Array(3).fill('ESERVFAIL')];
  expect(starts.map(({ when, answers }) => [when, answers])).toEqual([
    ['by IP', down],
    ['with nothing of ours', down],
    ['with all of ours', up],
    ["after edge nodes claimed etcd's names", up],
    ['by IP', up],
  ]);
  // Wide enough for a busy machine. Behind a nameserver that drops queries, it does not start at all.
  const byIp = Math.max(starts[0].ms, starts.at(-1).ms);
  expect(starts.filter(({ ms }) => ms > 2 * byIp + 10_000)).toEqual([]);
});
