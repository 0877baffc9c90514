import { expect, test } from 'vitest';
import { formatHosts, parseHosts } from '../../../../src/plan/records/hosts.ts';
import { KeptRecords } from '../../../../src/plan/records/kept-records.ts';
import { hosts } from '../../../support/objects.ts';

const [A, B, OWN] = ['10.0.0.1', '110.0.0.1', '192.168.0.1'];
const nodes = [{ name: 'moved', addresses: [OWN] }];

// In what a replica saw, a list is the tunnel's addresses, and an object is a leader's write.
test.for([
  ['the leader saw a new address', [[A], { a: A }, { a: B }], { a: A, x: A }, { a: B }],
  ['the ConfigMap lacks a join', [[A], { a: A }], { a: A, x: A }, { a: A, x: A }],
  ['the ConfigMap has no edge node yet', [[A], {}], { x: A }, { x: A }],
  ['the ConfigMap lacks a new address', [[A], { a: A }, [B]], { a: B, x: B }, { a: B, x: B }],
  ['it lacked it at our start', [{ a: B }, [A]], { a: A }, { a: A }],
  ['a write with the old address landed late', [[A], { a: A }, [B], { a: A, x: A }], { a: B, x: B }, { a: B, x: B }],
  ['a brief address landed after it was left', [[A], { a: A }, [B], [A], { a: B }], { a: A, x: A }, { a: A, x: A }],
  ['the leader saw the old address return', [[A], { a: A }, [B], { a: B }, { a: A }], { a: B }, { a: A }],
  ['we saw the write before the address', [[A], { a: A }, { a: B }, [B], { a: A }], { a: B }, { a: A }],
  ['the ConfigMap lacks a relabel', [[A], { moved: OWN }], { moved: A, x: A }, { moved: A, x: A }],
  ['only the leader saw a join', [[A], { a: A, x: A }], { a: A }, { a: A, x: A }],
])('the later state is kept where %s', ([, seen, remembered, expected]) => {
  const kept = new KeptRecords();
  for (const event of seen) {
    if (Array.isArray(event)) kept.tunnelIsAt(event);
    else kept.published(hosts(event));
  }
  expect(formatHosts(kept.merge(parseHosts(hosts(remembered)), nodes))).toBe(hosts(expected));
});

test("a node that reports another's name and the tunnel's address does not bring back an old address", () => {
  const kept = new KeptRecords();
  kept.published(hosts({ a: B }));
  const nodes = [
    { name: 'a', addresses: [] },
    { name: 'intruder', hostname: 'a', addresses: [B] },
  ];
  expect(formatHosts(kept.merge(parseHosts(hosts({ a: A })), nodes))).toBe(hosts({ a: B }));
});
