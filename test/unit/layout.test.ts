import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/paths.ts';
import { runProcess, scratch } from '../support/process.ts';

/** Lints one file of src, with the project's own configuration. */
async function lint(file: string, text: string) {
  const cwd = scratch();
  for (const name of ['.oxlintrc.json', 'package.json', 'scripts'])
    cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  mkdirSync(dirname(join(cwd, 'src', file)), { recursive: true });
  writeFileSync(join(cwd, 'src', file), text);
  return runProcess(join(ROOT, 'node_modules/.bin/oxlint'), ['src'], { cwd });
}

test.each([
  ['commands/doctor/a.ts', "import '../../cli/run.ts';", 'may not import src/cli'],
  ['commands/doctor/a.ts', "import '../plan/report.ts';", 'may not import src/commands/plan'],
  ['commands/setup/b/a.ts', "export * from '../../run/loop.ts';", 'may not import src/commands/run'],
  ['commands/run/a.ts', "import '../doctor/evidence/a.ts';", 'may not import src/commands/doctor'],
  ['commands/doctor/checks/a.ts', "import '../gather/a.ts';", 'may not import src/commands/doctor/gather'],
  ['sources/a.ts', "await import('../commands/run/loop.ts');", 'may not import src/commands/run'],
  ['kube/a.ts', "import type { A } from '../plan/plan.ts';\nexport type B = A;", 'may not import src/plan'],
  ['plan/a.ts', "export type A = import('../kube/client.ts').A;", 'may not import src/kube'],
  ['lib/a.ts', "import '../main.ts';", 'may not import src/main.ts'],
  ['plan/a.ts', "import 'node:fs';", 'does no I/O'],
  ['topology/a.ts', "import '../kube/client.ts';", 'does no I/O'],
  ['topology/a.ts', "import '../lib/replace-file.ts';", 'does no I/O'],
  ['sources/a.ts', "import '../kube/transport.ts';", 'not its transport'],
  ['utils/a.ts', "import '../lib/text.ts';", 'is in no layer'],
])('the linter refuses %s with %s', async (file, text, message) => {
  expect(await lint(file, text)).toMatchObject({ status: 1, stdout: expect.stringContaining(message) });
});

test('the linter takes an import from a lower layer', async () => {
  expect(await lint('commands/doctor/a.ts', "import '../../plan/plan.ts';")).toMatchObject({ status: 0 });
});
