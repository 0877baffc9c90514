import assert from 'node:assert/strict';
import { type Cluster, CONFIG, CONFIG_MAPS, SERVICE } from '../support/cluster.ts';
import { startController } from '../support/controller.ts';
import { tunnelService } from '../support/objects.ts';
import { type Call, isWrite } from '../support/servers/proxy.ts';
import type { Rig } from '../support/servers/rig.ts';
import { until } from '../support/wait.ts';
import type { Replica } from './replica.ts';

const isChange = (call: Call) => isWrite(call) && ['configmaps', 'services'].includes(call.resource);

/** Once the faults have stopped, the outputs equal those of a fresh start, and the writes stop. */
export async function checkConvergence(rig: Rig, cluster: Cluster, replicas: Replica[]) {
  // With no tunnel address the right output depends on the past, which a fresh start does not have.
  if ((await cluster.get(SERVICE))?.spec.clusterIP === 'None') await cluster.delete(SERVICE);
  if (!(await cluster.get(SERVICE))) await cluster.create(tunnelService());
  const records = await freshRecords(rig, cluster);
  const wanted = new Set((await cluster.get(CONFIG))?.data?.['http-proxy-ports']?.match(/\d+/g));

  const converged = async () => {
    for (const text of [await cluster.records(), ...replicas.map((replica) => replica.hostsText())])
      assert.equal(text, records);
    assert.deepEqual(new Set((await cluster.ports()).slice(2).map(({ port }) => String(port))), wanted);
    return true;
  };
  // Watches that were left silent take up to 70 s to be noticed.
  await until('the outputs to equal those of a fresh start', converged, 100_000, 200);

  for (const { proxy } of replicas) proxy.forgetCalls();
  const calls = (match) => replicas.flatMap(({ proxy }) => proxy.calls(match));
  await until('10 s of renewals', () => {
    const renewals = calls({ verb: 'update', resource: 'leases' });
    return renewals.at(-1).at - renewals[0].at >= 10_000;
  });
  assert.deepEqual(
    calls((call) => isChange(call) && call.status < 300).map((call) => call.body),
    [],
    'writes went on',
  );
  await converged();
}

async function freshRecords(rig: Rig, cluster: Cluster) {
  const args = ['--leader-elect=false', '--sync-ports=false', '--records-configmap=fresh'];
  const fresh = await startController({ kubeconfig: rig.kubeconfig, args });
  await fresh.waitForLog('records written').finally(() => fresh.stop());
  return cluster.records(`${CONFIG_MAPS}/fresh`);
}
