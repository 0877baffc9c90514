// The commands of docs/install.md, docs/migration.md and `setup apiserver` in docs/setup.md, run as they are written.
import { expect, test } from 'vitest';
import { runIsolated } from '../manual/isolation.ts';

test.for([
  ['the install, its upgrade and its uninstall', 'install.ts'],
  ["the move from OpenYurt's own DNS, and back", 'migration.ts'],
])('the docs can be followed: %s', { timeout: 600_000 }, async ([, script], { onTestFinished }) => {
  const child = runIsolated(script);
  onTestFinished(() => void child.stop());
  expect(await child.exited, child.output()).toBe(0);
});
