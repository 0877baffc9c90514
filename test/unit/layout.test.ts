import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ROOT } from '../support/paths.ts';
import { runProcess, scratch } from '../support/process.ts';

const REFUSED = [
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
];
const ALLOWED = ['doctor/a.ts', "import '../plan/snapshot.ts';"];

/** Each row gets a file of its own, so that one run of the linter serves them all. */
const pathOf = (row: string[]) => join('src', row[0].replace(/\.ts$/, `${[ALLOWED, ...REFUSED].indexOf(row)}.ts`));
let errors: { filename: string; message: string }[];
const errorsOf = (row: string[]) => errors.filter(({ filename }) => filename === pathOf(row));

beforeAll(async () => {
  const cwd = scratch();
  for (const name of ['.oxlintrc.json', 'package.json', 'scripts']) {
    cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  }
  for (const row of [ALLOWED, ...REFUSED]) {
    mkdirSync(dirname(join(cwd, pathOf(row))), { recursive: true });
    writeFileSync(join(cwd, pathOf(row)), row[1]);
  }
  const { stdout } = await runProcess(join(ROOT, 'node_modules/.bin/oxlint'), ['--format=json', 'src'], { cwd });
  errors = JSON.parse(stdout).diagnostics;
}, 60_000);

test.for(REFUSED)('the linter refuses %s with %s', (row) => {
  expect(errorsOf(row)).toMatchObject([{ severity: 'error', message: expect.stringContaining(row[2]) }]);
});

test('the linter takes an import from a lower layer', () => {
  expect(errorsOf(ALLOWED)).toEqual([]);
});
