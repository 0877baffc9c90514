import fc from 'fast-check';
import { expect, test } from 'vitest';
import { trackReadiness } from '../../../../src/wiring/apiserver/transaction/readiness.ts';

/** Each step is a reply, such as `new 200`, and the seconds for which it lasts. Returns the first second of `ready`. */
function readyAt(steps: [string, number][], expected = {}) {
  const stateAfter = trackReadiness({ oldInstance: 'old', restoring: false, ...expected }, 300_000);
  const replies = steps.flatMap(([text, seconds]) => {
    const [instance, status] = text.split(' ');
    return Array(seconds).fill(status ? { instance, status: Number(status) } : text);
  });
  const second = replies.findIndex((reply, index) => stateAfter(reply, index * 1000) === 'ready');
  return second < 0 ? undefined : second;
}

const steps = (text: string) =>
  text
    .split(', ')
    .map((step) => step.split(' x'))
    .map(([reply, seconds]) => [reply, Number(seconds)]);

test.for([
  ['a restart', 'old 200 x5, old 500 x1, closed x4, new 500 x5, new 200 x9', {}, 17],
  ['a restart with no outage seen', 'new 200 x9', {}, 2],
  ['a restart that shows the same certificate', 'old 200 x5, closed x1, old 200 x9', {}, 8],
  ['an old server that was too busy to answer', 'silent x3, old 200 x9, new 200 x9', { oldInstance: undefined }, 14],
  ['an old server that never answered', 'silent x3, closed x1, new 200 x9', { oldInstance: undefined }, 6],
  ['403 from a server that starts', 'closed x1, new 403 x100', {}, undefined],
  ['a server that is ready for a moment', 'a 200 x2, b 200 x2, closed x1, c 200 x2', {}, undefined],
  ['anonymous access off', 'old 401 x70, new 401 x70', { refusal: 401 }, 130],
  ['anonymous access off, and a crash loop', 'a 401 x50, closed x5, b 401 x50, c 401 x50', { refusal: 401 }, undefined],
  ['a restore that the kubelet need not act on', 'old 200 x70', { restoring: true }, 60],
  ['a restore that the kubelet sees late', 'old 200 x20, closed x10, new 200 x9', { restoring: true }, 32],
])('%s', ([, text, expected, second]) => {
  expect(readyAt(steps(text), expected)).toBe(second);
});

test('nothing that the old server does while it listens counts as a restart', () => {
  const step = fc.tuple(fc.constantFrom('old 200', 'old 401', 'old 500', 'silent'), fc.nat(100));
  fc.assert(fc.property(fc.array(step), (all) => readyAt(all, { refusal: 401 }) === undefined));
});
