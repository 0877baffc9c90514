import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { flagName } from '../../src/config/flags.ts';
import { SETTINGS_FLAGS } from '../../src/config/settings.ts';
import { PROBLEM_REASONS } from '../../src/plan/problems.ts';
import { Metrics } from '../../src/telemetry/metrics.ts';
import { ROOT } from '../support/paths.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

/** The cells of the table under a heading of the reference. */
function table(heading) {
  const section = read('docs/reference.md').split(`\n## ${heading}\n`)[1].split('\n## ')[0];
  const rows = section.split('\n').filter((line) => line.startsWith('| `'));
  return rows.map((row) =>
    row
      .split('|')
      .slice(1)
      .map((cell) => cell.replaceAll('`', '').trim()),
  );
}

test('the reference has every flag, with its default', () => {
  const flags = Object.entries(SETTINGS_FLAGS).map(([key, flag]) => [flagName(key), flag.default ?? '']);
  expect(table('Flags').map((row) => row.slice(0, 2))).toEqual(flags);
});

test('the reference has every metric, with its labels', () => {
  const ours = new Metrics().registry.getMetricsAsArray().filter(({ name }) => name.startsWith('tunnel_dns_'));
  expect(table('Metrics').map((row) => row.slice(0, 2))).toEqual(
    ours.map(({ name, labelNames }) => [name, labelNames.join(', ')]),
  );
});

test('the reference has every problem', () => {
  expect(table('Problems').map(([reason]) => reason)).toEqual(PROBLEM_REASONS);
});

test.for([
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  'SECURITY.md',
  ...readdirSync(join(ROOT, 'docs')).map((page) => `docs/${page}`),
])('the links in %s lead somewhere', (page) => {
  const anchorsOf = (path) =>
    read(path)
      .match(/^#+ .*/gm)
      .map((line) =>
        line
          .replace(/^#+ /, '')
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
