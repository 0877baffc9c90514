import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { SOURCES } from '../../../src/sources/table.ts';
import { cloudNode, webhookConfiguration } from '../../support/objects.ts';
import { settingsFrom } from '../../support/settings.ts';

const MB = 1_000_000;
const PADDING = ' '.repeat(MB);
const pod = (...command: string[]) => ({ spec: { containers: [{ name: 'kube-apiserver', command }] } });

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

function heapInUse() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

test.for([
  ['nodes', cloudNode('a', `127.100.100.100${PADDING}`)],
  ['validatingWebhooks', webhookConfiguration(`https://a-webhook.test.example/${PADDING}`)],
  ['apiServersByApp', pod('kube-apiserver', `--etcd-servers=https://an-etcd.test.example/${PADDING}`)],
])('the facts of %s keep no large value alive', ([name, object]) => {
  const [json, settings] = [JSON.stringify(object), settingsFrom()];
  const before = heapInUse();
  const facts = Array.from({ length: 40 }, () => SOURCES[name].toFacts(JSON.parse(json), settings));
  expect(heapInUse() - before).toBeLessThan(20 * MB);
  expect(JSON.stringify(facts[0])).toMatch(/127\.100|test\.example/);
});
