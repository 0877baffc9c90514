// The agents ask DNS on port 53, so their tests run in namespaces of their own, with no route out.
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../support/paths.ts';
import { startProcess } from '../../support/process.ts';
import { unshare } from '../../support/tools/tools.ts';

const ENTER = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"';

test('three agents keep three real kube-apiservers wired', { timeout: 900_000 }, async () => {
  const vitest = ['node_modules/.bin/vitest', 'run', '--config=test/slow/agents/vitest.config.ts'];
  const child = startProcess(unshare(), ['-rmn', 'sh', '-c', ENTER, 'sh', ...vitest], { cwd: ROOT });
  onTestFinished(() => void child.stop());
  expect(await child.exited, child.output()).toBe(0);
  console.log(child.output());
});
