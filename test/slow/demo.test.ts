import { expect } from 'vitest';
import { ROOT } from '../support/paths.ts';
import { runProcess } from '../support/process.ts';
import { test } from '../support/test.ts';

test('the demo shows a node join, change sides and leave', async () => {
  const { status, stdout, stderr } = await runProcess(process.execPath, ['--import=tsx', 'test/demo/demo.ts'], {
    cwd: ROOT,
  });
  expect(status, stderr).toBe(0);
  expect(stdout.match(/(?<=^ {2}node-4 +)\S.*/gm)).toEqual(['127.1.0.4', '127.96.0.10  (the tunnel)', 'no such name']);
});
