import fc from 'fast-check';
import { expect, test } from 'vitest';
import { planRecords } from '../../../../src/plan/records/records.ts';
import { Replanner } from '../../../../src/plan/records/replan.ts';
import { nodeFacts } from '../../../../src/plan/snapshot.ts';
import { apiServerMirror, controlPlane, edgeHosts, edgeNode, node, tunnelService } from '../../../support/objects.ts';
import { snapshotOf } from '../../../support/plan.ts';

test('after any changes, the shortcut gives what a whole plan gives', () => {
  // Few enough that they collide in every way that the rules know.
  const name = fc.constantFrom('a', 'b', 'c', 'd', 'e', 'f', 'a.x', 'a.y', 'b.x', 'etcd', 'etcd.x', 'fixed', 'BAD');
  const address = fc.oneof(
    fc.constantFrom('10.0.0.1', '10.0.0.2', '10.0.0.3', 'fd00::1'),
    fc.tuple(fc.constant('Hostname'), name),
  );
  const anyNode = fc
    .tuple(name, fc.boolean(), fc.array(address, { maxLength: 3 }), fc.nat(9))
    .map(([id, edge, addresses, role]) => (role === 0 ? controlPlane : (one) => one)(node(id, edge, addresses)));
  const world = fc.record({
    service: fc.constantFrom(tunnelService(), tunnelService({ clusterIPs: ['10.0.0.2', 'fd00::9'] }), null),
    config: fc.constantFrom({ 'enable-l7-proxy': 'true' }, undefined),
    pods: fc.constantFrom(
      [],
      [apiServerMirror('a.x', ['--etcd-servers=etcd,a']), apiServerMirror('b', ['--etcd-servers=b'])],
    ),
    published: fc.constantFrom('', edgeHosts('a', 'b', 'a.x')),
  });
  const step = fc.record({
    put: fc.array(anyNode, { maxLength: 3 }),
    remove: fc.array(name, { maxLength: 1 }),
    next: fc.option(world, { freq: 2 }).chain((one) => fc.constantFrom(one, null, null, null)),
  });
  const flags = fc.subarray(['--profile=raven', '--hostname-aliases=all', '--host-alias=10.9.9.9=fixed']);
  fc.assert(
    fc.property(flags, world, fc.array(step, { minLength: 10, maxLength: 30 }), (args, first, steps) => {
      let { snapshot, settings } = snapshotOf([], { ...first, args });
      const replanner = new Replanner(settings);
      const cache = new Map();
      for (const { put, remove, next } of steps) {
        for (const one of put) cache.set(one.metadata.name, nodeFacts(one, settings));
        for (const one of remove) cache.delete(one);
        snapshot = { ...(next ? snapshotOf([], { ...next, args }).snapshot : snapshot), nodes: [...cache.values()] };
        const { records, ...whole } = planRecords(snapshot, settings);
        expect(replanner.plan(snapshot)).toEqual({ ...whole, names: records.size });
        expect(new Set(replanner.controlPlane)).toEqual(new Set(snapshot.nodes.filter((one) => one.controlPlane)));
      }
    }),
    { numRuns: 300 },
  );
});

test('a join does not plan the other nodes again', () => {
  const { snapshot, settings } = snapshotOf([edgeNode('a'), edgeNode('c', ['Hostname', 'not valid'])]);
  const replanner = new Replanner(settings);
  const plan = replanner.plan(snapshot);
  const nodes = [...snapshot.nodes, nodeFacts(edgeNode('b'), settings)];
  const next = replanner.plan({ ...snapshot, nodes });
  expect(next.text).toBe(edgeHosts('a', 'b', 'c'));
  expect(next.problems[0]).toBe(plan.problems[0]);
});

test('a change that bears on thousands of nodes gives what a whole plan gives', () => {
  const crowd = Array.from({ length: 1_200 }, (_, index) => edgeNode(`n-${index}`, ['Hostname', 'kiosk']));
  const { snapshot, settings } = snapshotOf(crowd);
  const replanner = new Replanner(settings);
  const owner = nodeFacts(edgeNode('kiosk'), settings);
  for (const nodes of [snapshot.nodes, [...snapshot.nodes, owner], [owner], []]) {
    const { records, ...whole } = planRecords({ ...snapshot, nodes }, settings);
    expect(replanner.plan({ ...snapshot, nodes })).toEqual({ ...whole, names: records.size });
  }
});
