import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ExtendedRecords } from '../../../../src/plan/records/extended-records.ts';
import { diffRecords, formatHosts, insertRecords } from '../../../../src/plan/records/hosts.ts';
import { planJoins } from '../../../../src/plan/records/joins.ts';
import { planRecords } from '../../../../src/plan/records/records.ts';
import { apiServerMirror, controlPlane, node, ready, trusted, tunnelService } from '../../../support/objects.ts';
import { snapshotOf } from '../../../support/plan.ts';

const name = fc.constantFrom('a', 'a-1', 'ab', 'b', 'c', 'etcd-1', 'z', '10.0.0.9');
const rarely = <T>(usual: T, other: fc.Arbitrary<T>) => fc.oneof({ arbitrary: fc.constant(usual), weight: 4 }, other);
const anyNode = fc
  .record({
    name,
    edge: rarely(true, fc.constant(false)),
    address: fc.constantFrom('10.0.0.1', '200.0.0.1'),
    hostname: rarely(undefined, name),
    as: rarely((object) => object, fc.constantFrom(trusted, controlPlane, ready)),
  })
  .map(({ name, edge, address, hostname, as }) => as(node(name, edge, [address, ['Hostname', hostname ?? name]])));
const world = fc.record({
  service: rarely(tunnelService({ clusterIPs: ['fd00::1'] }), fc.constant(null)),
  args: rarely(undefined, fc.constantFrom(['--profile=raven'], ['--edge-selector=typo'], ['--host-alias=9.9.9.9=a'])),
  config: fc.constant({ 'enable-l7-proxy': 'true' }),
  pods: name.map((host) => [apiServerMirror(host, ['--etcd-servers=https://etcd-1'])]),
});

test('where the shortcut gives a plan, it is the whole plan', () => {
  const nodes = fc.uniqueArray(anyNode, { selector: ({ metadata }) => metadata.name, minLength: 1 });
  // The routes are functions, which cannot be compared.
  const outcome = (plan) => ({ ...plan, records: new Map(plan.records), routes: undefined });
  let taken = 0;
  fc.assert(
    fc.property(
      nodes,
      fc.integer({ min: 1, max: 2 }),
      rarely(0, fc.constant(1)),
      world,
      (all, joins, leaves, options) => {
        const { snapshot, settings } = snapshotOf(all, options);
        const before = { ...snapshot, nodes: snapshot.nodes.slice(0, -joins) };
        const after = { ...snapshot, nodes: snapshot.nodes.slice(leaves) };
        const quick = planJoins(planRecords(before, settings), before, after);
        if (!quick) return;
        taken++;
        expect(outcome(quick)).toEqual(outcome(planRecords(after, settings)));
      },
    ),
    { numRuns: 1_000 },
  );
  expect(taken).toBeGreaterThan(50);
});

const addresses = fc.subarray(['10.0.0.1', '10.0.0.10', '9.0.0.1', 'fd00::1'], { minLength: 1 });
const records = fc.uniqueArray(fc.tuple(name, addresses), { selector: ([key]) => key });

test('records that are extended name by name read and compare as Maps do', () => {
  const read = (some) => [some.size, [...some.keys()], formatHosts(some), some.get('b'), some.has('c')];
  fc.assert(
    fc.property(records, fc.nat(4), records, (all, split, unrelated) => {
      const steps = [new Map(all.slice(0, split))];
      for (const entry of all.slice(split)) steps.push(new ExtendedRecords(steps.at(-1), new Map([entry])));
      expect(read(steps.at(-1))).toEqual(read(new Map(all)));
      steps.push(new Map(unrelated));
      for (const [a, b] of steps.flatMap((one) => steps.map((other) => [one, other])))
        expect(diffRecords(a, b)).toEqual(diffRecords(new Map(a), new Map(b)));
    }),
  );
});

test('records that are inserted into a text stand where a whole new text has them', () => {
  fc.assert(
    fc.property(records, fc.nat(8), (all, split) => {
      const text = insertRecords(formatHosts(new Map(all.slice(0, split))), new Map(all.slice(split)));
      expect(text).toBe(formatHosts(new Map(all)));
    }),
    { numRuns: 1_000 },
  );
});

test('it gives none where another input has changed', () => {
  const { snapshot, settings } = snapshotOf([node('a', true, [])]);
  const before = { ...snapshot, nodes: [] };
  const plan = planRecords(before, settings);
  expect(planJoins(plan, before, snapshot)).toBeDefined();
  const changes = [{ validatingWebhooks: [{ hosts: ['a'] }] }, { output: { neededNames: 'apiserver cp host a\n' } }];
  for (const change of changes) expect(planJoins(plan, before, { ...snapshot, ...change })).toBeUndefined();
});
