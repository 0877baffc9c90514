// The chaos test is only as good as its checks, so each is seen to fail here.
import { expect, test } from 'vitest';
import { PRODUCT } from '../../../src/lib/product.ts';
import { PERMANENT } from '../../chaos/churn.ts';
import { invariants } from '../../chaos/invariants.ts';
import { edgeHosts } from '../../support/objects.ts';

const WHOLE = edgeHosts(...PERMANENT);
const withNode = (name: string) => `${WHOLE}\n127.1.0.1\t${name}`;

/** The checks, after a replica has written these texts to the ConfigMap. */
function after(texts: string[], fieldManager = PRODUCT) {
  const query = new URLSearchParams({ fieldManager });
  const calls = texts.map((text, at) => {
    const body = JSON.stringify({ data: { 'tunnel-nodes': text } });
    return { verb: 'patch', resource: 'configmaps', status: 200, at, query, body };
  });
  const check = invariants([{ proxy: { forgetCalls: () => calls }, restarting: true, hostsText: () => WHOLE }]);
  check.now();
  return check;
}

test('a record that is lost, or that comes back, is a violation', () => {
  expect(() => after([edgeHosts(...PERMANENT.slice(1))])).toThrow('existed throughout');
  expect(() => after([withNode('transient-1'), WHOLE, withNode('transient-1')])).toThrow('came back');
});

test('only the nodes that the check follows count as departures', () => {
  expect(after([withNode('transient-1'), WHOLE]).departures()).toBe(1);
  expect(after([withNode('renamed-1'), WHOLE]).departures()).toBe(0);
});

test("a write that the webhook's faults would miss is a violation", () => {
  expect(() => after([WHOLE], 'renamed')).toThrow('would miss our writes');
});
