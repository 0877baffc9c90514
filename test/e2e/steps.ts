// What an operator does to a release that is installed, with kube-apiserver wired to its host resolver, and the
// stand-in for the tunnel running. Each step leaves the release working.
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import { CHART, RELEASE } from '../support/chart.ts';
import { eventually, HOST_RESOLVERS, HOST_WRITERS, inNamespace, OURS, theNode } from './cluster.ts';

const CALL_INTERVAL_MS = 300;
const system = inNamespace('kube-system');

const upgrade = (...flags: string[]) => system.helm('upgrade', RELEASE, CHART, '--reuse-values', '--wait', ...flags);
const pods = async (selector: string) => (await system.get('pods', selector)).items;
const uids = async (selector: string) => (await pods(selector)).map(({ metadata }) => metadata.uid);

/** Unlike `logs`, each `exec` has kube-apiserver resolve the node and dial it anew. */
const call = () => system.kubectl(['exec', 'relay', '--', 'true']);

/** Whether a new connection to the kubelet goes through the tunnel. */
export async function tunnelled() {
  const before = await system.relayed();
  await call();
  return (await system.relayed()) > before;
}

/** Calls the edge node's kubelet, and asks the DNS Service for that node, all through `action`. Nothing may fail. */
async function withNoFailedCall(action: () => Promise<void>) {
  const [dnsIP, tunnelIP] = await Promise.all(['tunnel-dns', 'x-tunnel-server-internal-svc'].map(system.clusterIP));
  await system.startPod('asker', 'ask-forever.js', dnsIP, (await theNode()).name, tunnelIP);
  const queries = () => system.kubectl(['logs', 'asker']);
  await expect.poll(queries).toContain('asked');
  const resolvers = await uids(HOST_RESOLVERS);

  const calls: string[] = [];
  const done = Promise.allSettled([action()]);
  do calls.push(await call().then(() => 'ok', String));
  while (!(await Promise.race([done, delay(CALL_INTERVAL_MS)])));
  const [outcome] = await done;

  console.log(`${calls.length} calls`);
  expect(calls.filter((result) => result !== 'ok')).toEqual([]);
  if (outcome.status === 'rejected') throw outcome.reason;
  expect(calls.length).toBeGreaterThan(5);
  expect((await queries()).match(/failed.*/g)).toBeNull();
  expect(await uids(HOST_RESOLVERS)).toEqual(resolvers);
  await system.remove('pod', 'asker');
}

export function upgradeLogLevel() {
  return withNoFailedCall(async () => {
    const ours = async () => [...(await uids(OURS)), ...(await uids(HOST_WRITERS))];
    const before = await ours();
    await upgrade('--set=controller.logLevel=debug');
    await eventually('the old pods to go', async () => (await ours()).every((uid) => !before.includes(uid)));
  });
}

export function upgradeToMissingImage() {
  return withNoFailedCall(async () => {
    const missing = ['--set=image.tag=does-not-exist', '--set=image.pullPolicy=Never'];
    await expect(upgrade(...missing, '--timeout=15s')).rejects.toThrow('UPGRADE FAILED');
    await expect.poll(async () => JSON.stringify(await pods(HOST_WRITERS))).toContain('ErrImageNeverPull');
    await system.helm('rollback', RELEASE, '--wait');
  });
}

/** Runs the first command that the refusal gives. Returns the arguments of the second, which undoes the wiring. */
export async function refusedUninstall() {
  const before = [await uids(OURS), await uids(HOST_RESOLVERS)];
  const refusal = await system.helm('uninstall', RELEASE).then(() => 'It was uninstalled.', String);
  // While the kubelet replaces the mirror pod, the agent's report is the reason.
  expect(refusal).toMatch(/kube-apiserver\S* asks the resolver at 127\.0\.10\.53|has not undone the wiring/);

  // Helm 4 prints the log as one string, with its line ends escaped.
  const [rollback, undo] = refusal.match(/(?<= {2}helm )[^\\\n]*/g).map((command) => command.split(' '));
  await system.helm(...rollback);
  expect([await uids(OURS), await uids(HOST_RESOLVERS)]).toEqual(before);
  expect(await tunnelled()).toBe(true);
  expect(undo.join(' ')).toMatch(/^upgrade .* --set apiserver\.wiring=undo$/);
  return undo;
}
