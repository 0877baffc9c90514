import { expect, test } from 'vitest';
import { hostWirings, wiringReports } from '../../../../src/inspect/apiserver/wiring-state.ts';
import { agentReport as report } from '../../../support/objects.ts';

const read = (data, nodes: string[], withStaticPod?: string[]) =>
  hostWirings(
    wiringReports({ metadata: { annotations: { 'tunnel-dns-controller/wiring': 'auto' } }, data }),
    nodes,
    withStaticPod,
  );
const states = (...args: Parameters<typeof read>) =>
  read(...args).map(({ node, state, reason }) => `${node} ${state} ${reason}`.trim());

test('each control-plane Node has a state, and a host that has left has none', () => {
  const data = { a: report(), gone: report({ state: 'restored', reason: 'not_ready' }) };
  expect(states(data, ['k3s', 'a', 'constructor'], ['constructor'])).toEqual([
    'a wired',
    'constructor waiting no_agent',
    'k3s refused no_static_pod',
  ]);
});

test.for(['{', 'null', report({ version: 2 }), report({ reason: 'a"b' }), report({ mode: 'undo' })])(
  'the report %s counts as none, and the others are read',
  (text) => expect(states({ a: text, b: report() }, ['a', 'b'])).toEqual(['a waiting no_agent', 'b wired']),
);

test('a message is short, and safe to print', () => {
  const [{ message }] = read({ a: report({ message: `\u001b[2J${'x'.repeat(9_000)}` }) }, ['a']);
  expect(message).toMatch(/^\\u001b\[2Jx{1996}\.\.\.$/);
});
