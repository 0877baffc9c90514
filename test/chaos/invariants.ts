import assert from 'node:assert/strict';
import { PRODUCT } from '../../src/lib/product.ts';
import { type Call, isOutputWrite } from '../support/servers/proxy.ts';
import { AN_EDGE_NODE, isTransient, PERMANENT } from './churn.ts';
import type { Replica } from './replica.ts';

const addressesIn = (text: string) =>
  new Map(text.split('\n').map((line) => [line.split('\t')[1] ?? '', line.split('\t')[0]]));

export const namesIn = (text = '') => new Set(addressesIn(text).keys());

/** Returns a check to be given the successive texts of one output. It throws at the first violation. */
function outputChecker(output: string, gone = new Set<string>()) {
  let before = new Map<string, string>();
  return (text: string) => {
    const names = addressesIn(text);
    const lacking = PERMANENT.find((name) => !names.has(name));
    if (lacking) throw new Error(`${output} lacks ${lacking}, which existed throughout`);
    const returned = [...names.keys()].find((name) => gone.has(name));
    if (returned) throw new Error(`${returned} came back into ${output} after its record was gone`);
    // A replica that missed a move of the tunnel takes over the leader's records, in which a new edge node still waits.
    const oldTunnel = before.get(AN_EDGE_NODE) === names.get(AN_EDGE_NODE) ? undefined : before.get(AN_EDGE_NODE);
    for (const [name, address] of before) {
      if (isTransient(name) && !names.has(name) && address !== oldTunnel) gone.add(name);
    }
    before = names;
  };
}

/** Writes are read at the proxies, where none is missed, as one would be by a watch across a restart. */
export function invariants(replicas: Replica[]) {
  const departed = new Set<string>();
  const checkOutput = outputChecker('the ConfigMap', departed);
  const checkFiles = replicas.map((_, index) => outputChecker(`the hosts file of replica ${index}`));
  let pending: Call[] = [];
  let writes = 0;
  return {
    writes: () => writes,
    /** With none, the check that no record comes back has had nothing to look at. */
    departures: () => departed.size,
    now: () => {
      pending.push(...replicas.flatMap(({ proxy }) => proxy.forgetCalls().filter(isOutputWrite)));
      for (const call of pending.filter(({ status }) => status < 300).sort((a, b) => a.at - b.at)) {
        assert.equal(call.query.get('fieldManager'), PRODUCT, 'the faults of the webhook would miss our writes');
        checkOutput(JSON.parse(call.body).data['tunnel-nodes']);
        writes++;
      }
      pending = pending.filter(({ status, at }) => status === undefined && performance.now() - at < 30_000);
      for (const [index, replica] of replicas.entries()) {
        assert(replica.restarting || replica.process.running(), `replica ${index} ended by itself`);
        checkFiles[index](replica.hostsText());
      }
    },
  };
}
