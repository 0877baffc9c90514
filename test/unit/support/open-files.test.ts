import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesOpenFor } from '../../support/open-files.ts';
import { scratch } from '../../support/process.ts';

test('files count once they have stayed open, and not if others have taken their place', () => {
  const folder = scratch();
  const open = (kind: string) => Array.from({ length: 100 }, (_, index) => openSync(join(folder, kind + index), 'w'));
  const count = filesOpenFor(10);
  const inHundreds = (now: number) => Math.floor(count(process.pid, now) / 100);

  const leaked = open('leaked');
  const brief = open('brief');
  expect(inHundreds(0)).toBe(0);
  for (const fd of brief) closeSync(fd);
  const others = open('other');
  expect([inHundreds(10), inHundreds(20)]).toEqual([1, 2]);
  for (const fd of [...leaked, ...others]) closeSync(fd);
});
