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
  ['doctor/a.ts', "import '../cli/run.ts';", 'may not import src/cli'],
  ['doctor/a.ts', "import '../preview/report.ts';", 'may not import src/preview'],
  ['wiring/coredns/a.ts', "export * from '../../controller/loop/loop.ts';", 'may not import src/controller'],
  ['wiring/coredns/a.ts', "import '../apiserver/a.ts';", 'may not import src/wiring/apiserver'],
  ['controller/a.ts', "import '../doctor/evidence/a.ts';", 'may not import src/doctor'],
  ['controller/a.ts', "import '../wiring/splice.ts';", 'may not import src/wiring'],
  ['doctor/checks/a.ts', "import '../gather/a.ts';", 'may not import src/doctor/gather'],
  ['doctor/fixes/a.ts', "import '../checks/a.ts';", 'may not import src/doctor/checks'],
  ['sources/a.ts', "await import('../controller/loop/loop.ts');", 'may not import src/controller'],
  ['kube/a.ts', "import type { A } from '../plan/snapshot.ts';\nexport type B = A;", 'may not import src/plan'],
  ['plan/a.ts', "export type A = import('../kube/client.ts').A;", 'may not import src/kube'],
  ['lib/a.ts', "import '../main.ts';", 'may not import src/main.ts'],
  ['plan/records/a.ts', "import 'node:fs';", 'does no I/O'],
  ['inspect/a.ts', "import '../kube/client.ts';", 'does no I/O'],
  ['inspect/a.ts', "import '../lib/replace-file.ts';", 'does no I/O'],
  ['sources/a.ts', "import '../kube/http/transport.ts';", 'not its transport'],
  ['utils/a.ts', "import '../lib/text.ts';", 'is in no layer'],
])('the linter refuses %s with %s', async (file, text, message) => {
  expect(await lint(file, text)).toMatchObject({ status: 1, stdout: expect.stringContaining(message) });
});

test('the linter takes an import from a lower layer', async () => {
  expect(await lint('doctor/a.ts', "import '../plan/snapshot.ts';")).toMatchObject({ status: 0 });
});
