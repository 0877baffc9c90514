import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CAUSES } from '../../../src/doctor/checks/causes.ts';
import { fail } from '../../../src/doctor/checks/check.ts';
import { shellWord } from '../../../src/doctor/fixes/fixes.ts';
import { formatReport, wantsColor } from '../../../src/doctor/report.ts';
import { diagnose, goError, unavailable } from '../../support/doctor/evidence.ts';
import { OURS, TUNNEL_SERVER } from '../../support/doctor/objects.ts';
import { cloudNode } from '../../support/objects.ts';
import { ROOT } from '../../support/paths.ts';

const PAGE = readFileSync(join(ROOT, 'docs/troubleshooting.md'), 'utf8');
const textOf = (change) => formatReport(diagnose(change).results, 'text', false);
const reportOf = (finding, color = false) => formatReport([{ id: 'x', findings: [finding] }], 'text', color);

test('each cause has a section in the docs, and each such section a cause', () => {
  const sections = Array.from(PAGE.matchAll(/^#### (.*)\n\n[^#\n]/gm), ([, id]) => id);
  expect(sections.toSorted((a, b) => a.localeCompare(b))).toEqual(
    Object.keys(CAUSES).toSorted((a, b) => a.localeCompare(b)),
  );
  const linked = Array.from(PAGE.matchAll(/\[`[^`]*`\]\(#([^)]*)\)/g), ([, id]) => id);
  expect(linked.filter((id) => !sections.includes(id))).toEqual([]);
});

test("the docs' example is what doctor prints", () => {
  const text = textOf((c) => {
    c.find('Deployment', TUNNEL_SERVER).spec.replicas = 0;
    c.remove('Pod', 'server-1');
    c.replies['edge-1'] = goError('dial tcp 127.96.0.10:10250: connect: connection refused');
    c.remove('Node', 'edge-2');
  });
  expect(text.replace('127.96', '10.96')).toBe(/```text\n([^`]*)```/.exec(PAGE)[1]);
});

test('failures come before warnings and skips, passes are one line, and all fits a terminal', () => {
  const text = textOf((c) => {
    c.container(TUNNEL_SERVER).args = ['--enable-dns-controller'];
    c.evidence.deniedRights = unavailable;
    c.replies['cloud-1'] = goError('dial tcp 127.1.0.1:10250: i/o timeout');
  });
  expect(text.match(/^\w+/gm)).toEqual(['fail', 'warn', 'skip', 'pass']);
  expect(text.match(/#[a-z-]+$/gm)).toEqual(['#kubelet-unreachable', '#built-in-controller']);
  // A word of a command is never broken.
  expect(text.split('\n').filter((line) => line.length > 80 && !/^ *'\S+'$/.test(line))).toEqual([]);
});

test('a pod that several checks miss is shown once, with its reason', () => {
  const text = textOf((c) => {
    c.remove('Pod', 'ours-2');
    const waiting = { reason: 'ImagePullBackOff', message: 'Back-off pulling image "none"' };
    c.find('Pod', 'ours-1').status = { containerStatuses: [{ name: 'controller', state: { waiting } }] };
    c.find('Deployment', OURS).spec.replicas = 1;
    c.lease.renewed = false;
    c.replies['edge-1'] = goError('dial tcp: lookup edge-1 on 192.0.2.53:53: no such host');
  });
  expect(text.match(/^fail|ImagePullBackOff|kubectl|#[a-z-]+$/gm)).toEqual([
    'fail',
    'ImagePullBackOff',
    'kubectl',
    '#pod-down',
  ]);
});

test('many findings of one cause are cut short in text, and whole in JSON', () => {
  const { results } = diagnose((c) => c.put(...Array.from({ length: 50 }, (_, index) => cloudNode(`bare-${index}`))));
  expect(formatReport(results, 'text', false).match(/bare-\d+|\d+ more/g)).toEqual([
    'bare-0',
    'bare-1',
    'bare-10',
    '47 more',
  ]);
  const check = JSON.parse(formatReport(results, 'json', false)).checks.find(({ id }) => id === 'node-addresses');
  expect(check).toMatchObject({
    status: 'fail',
    cause: 'node-no-address',
    message: expect.stringMatching(/\(and 49 more\)$/),
  });
  expect(check.findings).toHaveLength(50);
});

test('a real shell reads a wrapped command as the same words', () => {
  const unit = fc.constantFrom(...'\'"`$\\(); &*#:-aé');
  fc.assert(
    fc.property(
      fc.array(fc.string({ unit }), { minLength: 20, maxLength: 40 }),
      fc.constantFrom('', 'If so, run: '),
      (words, advice) => {
        const text = reportOf(fail('no-leader', 'Seen.', `${advice}kubectl ${words.map(shellWord).join(' ')}`));
        const [command] = /^ +kubectl (.*\\\n)*.*/m.exec(text);
        const printed = execFileSync('sh', ['-c', `kubectl() { printf '%s\\0' "$@"; }\n${command}`]).toString();
        expect(printed.split('\0').slice(0, -1)).toEqual(words);
      },
    ),
    { numRuns: 20 },
  );
});

test('no text can add an escape, or a line that looks like a verdict', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary-ascii', size: 'large' }), (text) => {
      const report = reportOf(fail('no-leader', `${text}\npass`, `Fix ${text}\npass`));
      expect(new Set(report.match(/\p{Cc}/gu))).toEqual(new Set('\n'));
      expect(report.match(/^\S+/gm)).toEqual(['fail']);
    }),
  );
});

test('colour is for terminals that want it', () => {
  const terminal = { isTTY: true };
  expect([wantsColor(terminal, {}), wantsColor({}, {})]).toEqual([true, false]);
  expect([wantsColor(terminal, { NO_COLOR: '1' }), wantsColor(terminal, { TERM: 'dumb' })]).toEqual([false, false]);
  expect(reportOf(fail('no-leader', 'a', 'b'), true)).toContain('\u001b[31mfail');
});
