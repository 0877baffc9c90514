// Each test runs a copy of the helpers, with an empty .tools and a PATH that holds nothing but a stand-in installer.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../support/paths.ts';
import { runProcess, scratch } from '../../support/process.ts';

async function ask(call: string, installer?: string) {
  const [root, bin] = [scratch(), scratch()];
  cpSync(join(ROOT, 'test/support'), join(root, 'test/support'), { recursive: true });
  cpSync(join(ROOT, 'package.json'), join(root, 'package.json'));
  if (installer) writeFileSync(join(bin, 'micromamba'), `#!/bin/sh\n${installer}`, { mode: 0o755 });
  const script = `import * as tools from '${root}/test/support/tools/tools.ts'; tools.${call};`;
  const args = ['--import=tsx', '--input-type=module', '--eval', script];
  return runProcess(process.execPath, args, { cwd: ROOT, env: { PATH: bin } });
}

test.for([
  ["toolPath('etcd')", /Install it with: micromamba create .*\.tools\/etcd-\S+ .* etcd=/],
  ['installPrometheus()', /Install it with: sudo apt-get install .*promtool/],
  ['unshare()', /sudo apt-get install util-linux iproute2/],
])('%s fails with the command that installs it', async ([call, command]) => {
  expect(await ask(call)).toMatchObject({ status: 1, stderr: expect.stringMatching(command) });
});

test('a fetch prints one line', async () => {
  const result = await ask("toolPath('etcd')", 'echo noise; echo noise >&2; /bin/mkdir -p "$4/bin"');
  expect(result).toEqual({ status: 0, stdout: '', stderr: expect.stringMatching(/^Fetching etcd.*\n$/) });
});

test("a fetch that fails shows the installer's output", async () => {
  const result = await ask("toolPath('etcd')", 'echo no such package; exit 1');
  expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(/no such package.*Install it with/s) });
});
