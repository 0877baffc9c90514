import { expect, test } from 'vitest';
import { toInstallation } from '../../../../src/inspect/installation.ts';
import { expandedShellWords, expandVariables } from '../../../../src/inspect/pods/variables.ts';

test.each([
  ['--a=$(A),$(A)', '--a=1,1'],
  ['$(my.var-1)', '2'],
  ['$(UNSET) $(constructor)', '$(UNSET) $(constructor)'],
  ['$$(A) $$$(A)', '$(A) $1'],
  ['$A $(A', '$A $(A'],
  ['$(NESTED)', '$(A)'],
])('the kubelet makes of %s: %s', (word, expanded) => {
  expect(expandVariables([word], { A: '1', 'my.var-1': '2', NESTED: '$(A)' })).toEqual([expanded]);
});

test("a shell's variables are filled in too, and the last of a name wins", () => {
  const env = ['0', '1'].map((value) => ({ name: 'A', value }));
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a shell's
  const args = ['run "$A" ${A}x $(A) $B'];
  expect(expandedShellWords({ args, env })).toEqual(['run', '1', '1x', '1', '$B']);
});

test('a long variable that is named many times does not fill the memory', () => {
  expect(expandVariables(Array(1000).fill('$(A)'), { A: 'x'.repeat(50_000) }).join().length).toBeLessThan(200_000);
});

test("our Deployment's arguments are read as the kubelet reads them", () => {
  const given = (word) => toInstallation({}, { args: ['run', `--records-key=${word}`] }, { 'my.key': 'a' }).given;
  expect(given('$(my.key)')).toEqual(given('a'));
});
