import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { cloudNode, edgeHosts, edgeNode, hosts, trusted, tunnelService } from '../../support/objects.ts';
import { scratch } from '../../support/process.ts';
import { test } from '../../support/test.ts';
import { imageEnv } from '../../support/tools/image-runtime.ts';

const many = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index));

test('a file that cannot be read back is replaced only by whole records', async ({ cluster, start }) => {
  const path = join(scratch(), 'hosts');
  writeFileSync(path, edgeHosts('edge'));
  const size = 65 * 2 ** 20;
  truncateSync(path, size);
  await cluster.create(edgeNode('edge'), cloudNode('cloud', '127.1.0.1'));
  const controller = await start([`--hosts-file=${path}`]);
  await expect.poll(() => controller.metric('reconcile_total', { controller: 'hosts-file' })).toBeGreaterThan(0);
  expect(statSync(path).size).toBe(size);
  expect((await controller.waitForLog({ problem: 'hosts_file_unwritable' })).msg).toContain('limit of 64 MiB');

  await cluster.create(tunnelService());
  await controller.ready();
  expect(readFileSync(path, 'utf8')).toBe(`127.1.0.1\tcloud\n${edgeHosts('edge')}`);
});

test("21 MB of records outlast a start and joins with no tunnel address, in the image's heap", async ({
  cluster,
  start,
}) => {
  const addresses = many(16, (index) => `fd00:1111:2222:3333:4444:5555:6666:${(0x7000 + index).toString(16)}`);
  const long = (index: number, letter: string) => [`n${index}`, ...many(4, () => letter.repeat(60))].join('.');
  const nodes = many(2_300, (index) => trusted(edgeNode(long(index, 'a'), ['Hostname', long(index, 'b')])));
  await Promise.all(many(10, (part) => cluster.create(...nodes.slice(part * 230, (part + 1) * 230))));
  const text = hosts(Object.fromEntries(many(4_600, (index) => [long(index >> 1, 'ab'[index & 1]), addresses])));
  expect(text.length).toBeGreaterThan(21e6);
  const path = join(scratch(), 'hosts');
  writeFileSync(path, text);

  const controller = await start([`--hosts-file=${path}`, '--hosts-file-only'], { env: imageEnv() });
  await controller.ready();
  let joined = '';
  for (const index of [1, 2, 3, 4, 5]) {
    await cluster.create(cloudNode(`cloud-${index}`, `127.1.0.${index}`));
    joined += `127.1.0.${index}\tcloud-${index}\n`;
    await expect.poll(() => statSync(path).size).toBe(joined.length + text.length);
  }
  expect(readFileSync(path, 'utf8') === joined + text).toBe(true);
});
