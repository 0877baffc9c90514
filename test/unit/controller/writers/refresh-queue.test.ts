import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RefreshQueue } from '../../../../src/controller/writers/refresh-queue.ts';

const names = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}-${index}`);
const pods = fc.record({
  cloud: fc.nat(70).map((count) => names('z', count)),
  edge: fc.nat(200).map((count) => names('a', count)),
});

test('after one write each pod is refreshed once, in full rounds, and all cloud pods before any other', () => {
  fc.assert(
    fc.property(pods, ({ cloud, edge }) => {
      const queue = new RefreshQueue();
      const order = [];
      const left = (group) => group.filter((name) => !order.includes(name));
      for (let due = cloud.length + edge.length; due > 0; due -= 20) {
        order.push(...queue.nextRound({ cloud: left(cloud), edge: left(edge) }));
      }
      expect(order).toEqual([...cloud.toSorted(), ...edge.toSorted()]);
    }),
  );
});

test('with a write before every round, cloud pods lead each round, and no pod starves', () => {
  fc.assert(
    fc.property(pods, (due) => {
      const queue = new RefreshQueue();
      const length = Math.ceil(Math.max(due.cloud.length / 15, due.edge.length / 5)) + 2;
      const rounds = Array.from({ length }, () => queue.nextRound(due));
      for (const round of rounds) {
        expect(round.length).toBe(Math.min(20, due.cloud.length + due.edge.length));
        expect(due.cloud).toEqual(expect.arrayContaining(round.slice(0, Math.min(15, due.cloud.length))));
      }
      expect(new Set(rounds.flat())).toEqual(new Set([...due.cloud, ...due.edge]));
    }),
  );
});
