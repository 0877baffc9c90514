import fc from 'fast-check';
import { expect, test } from 'vitest';
import { apiServerMirror, controlPlane, node, ready, trusted, tunnelService } from '../../../support/objects.ts';
import { planOf } from '../../../support/plan.ts';

// Few enough names and addresses that they collide.
const name = fc.constantFrom('a', 'b', 'db', 'a.shop-1', 'a.shop-2', 'etcd-1', 'registry');
const typed = fc.tuple(name, fc.constantFrom('', '', '.', '\n10.6.6.6 db')).map((parts) => parts.join(''));
const address = fc.tuple(
  fc.constantFrom('Hostname', 'Hostname', 'InternalIP', 'ExternalIP'),
  fc.oneof(typed, fc.constantFrom('10.0.0.1', '10.0.0.2', '127.96.0.10', '169.254.0.1')),
);
/** What a kubelet decides: its labels outside kubernetes.io, its status, and its mirror pods. */
const kubelet = fc.record({
  edge: fc.boolean(),
  isReady: fc.boolean(),
  addresses: fc.array(address, { maxLength: 4 }),
  etcd: name,
});
const member = fc.record({
  name,
  second: fc.nat(3),
  role: fc.constantFrom('untrusted', 'trusted', 'trusted', 'control-plane'),
  kubelet,
});
const world = fc.record({
  service: fc.constantFrom(tunnelService(), null),
  published: fc.constantFrom('', '127.96.0.10 a b db a.shop-1', '10.0.0.1 a db\n127.96.0.10 b'),
  args: fc.constantFrom(undefined, ['--profile=raven'], ['--edge-selector=node-restriction.kubernetes.io/cloud!=true']),
  config: fc.constant({ 'enable-l7-proxy': 'true' }),
});

function answers(members, options) {
  const nodes = members.map(({ name, second, role, kubelet: { edge, isReady, addresses } }) => {
    const plain = node(name, edge, addresses);
    plain.metadata.creationTimestamp = `2026-01-01T00:00:0${second}Z`;
    const labelled = { untrusted: plain, trusted: trusted(plain), 'control-plane': controlPlane(plain) }[role];
    return isReady ? ready(labelled) : labelled;
  });
  const pods = members.map((one) => apiServerMirror(one.name, [`--etcd-servers=https://${one.kubelet.etcd}`]));
  return new Map(planOf(nodes, { ...options, pods }).records);
}

test("no change that a kubelet may make to its own untrusted Node alters another name's answer", () => {
  const members = fc.uniqueArray(member, { selector: (one) => one.name, minLength: 2 });
  fc.assert(
    fc.property(members, fc.option(kubelet), world, ([first, ...others], change, options) => {
      const own = { ...first, role: 'untrusted' };
      const before = answers([own, ...others], options);
      // With no change, it deletes its Node.
      const after = answers([...(change ? [{ ...own, kubelet: change }] : []), ...others], options);
      for (const records of [before, after]) records.delete(own.name);
      expect(after).toEqual(before);
    }),
    { numRuns: 1_000 },
  );
});
