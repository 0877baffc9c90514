import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ROOT } from '../../support/paths.ts';
import { runProcess, startProcess } from '../../support/process.ts';

const OWNER = `
  import { scratch, startProcess } from './test/support/process.ts';
  const server = startProcess('sh', ['-c', 'trap "" INT TERM; echo up; sleep 600'], {
    onLine: () => console.log(JSON.stringify({ pid: server.pid, folder: scratch() })),
  });
`;

/** A zombie still has an id until it is reaped, so the state is asked for. */
const stateOf = async (pid) => (await runProcess('ps', ['-o', 'stat=', '-p', String(pid)])).stdout.trim();

test.for(['SIGINT', 'SIGKILL'])('the rig leaves no process and no folder behind on %s', async (signal) => {
  const owner = startProcess(process.execPath, ['--import=tsx', '--input-type=module', '-e', OWNER], { cwd: ROOT });
  await expect.poll(() => owner.output(), { timeout: 30_000 }).toContain('folder');
  const { pid, folder } = JSON.parse(owner.output());
  expect(await stateOf(pid)).toMatch(/^[^Z]/);
  await owner.stop(signal);
  await expect.poll(() => stateOf(pid), { timeout: 30_000 }).toMatch(/^(Z|$)/);
  await expect.poll(() => existsSync(folder), { timeout: 30_000 }).toBe(false);
});
