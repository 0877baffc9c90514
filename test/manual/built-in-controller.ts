// Stands in for the DNS controller inside yurt-tunnel-server: it competes for the Lease, and writes the records.
import { type Cluster, LEASE, LEASES, NODES, OUTPUT, SERVICE } from '../support/cluster.ts';
import { EDGE_LABEL, hosts } from '../support/objects.ts';

export const BUILT_IN = 'yurt-tunnel-server';
const LEASE_SECONDS = 15;

/** Returns one round of its work. */
export function builtInController(cluster: Cluster) {
  let seen = { version: '', at: 0 };

  async function lead() {
    const lease = await cluster.get(LEASE);
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: BUILT_IN, leaseDurationSeconds: LEASE_SECONDS, renewTime };
    if (!lease) return cluster.post(LEASES, { metadata: { name: 'tunnel-dns-controller' }, spec });
    const { holderIdentity, leaseDurationSeconds } = lease.spec;
    const version = lease.metadata.resourceVersion;
    if (version !== seen.version) seen = { version, at: performance.now() };
    const expired = performance.now() - seen.at > leaseDurationSeconds * 1000;
    return (holderIdentity === BUILT_IN || !holderIdentity || expired) && cluster.put(LEASE, { ...lease, spec });
  }

  async function reconcile() {
    if (!(await lead())) return;
    const tunnel = (await cluster.get(SERVICE)).spec.clusterIP;
    const records = (await cluster.get(NODES)).items.map(({ metadata, status }) => [
      metadata.name,
      metadata.labels[EDGE_LABEL] === 'true' ? tunnel : status.addresses[0].address,
    ]);
    await cluster.patch(`${OUTPUT}?fieldManager=${BUILT_IN}`, {
      data: { 'tunnel-nodes': hosts(Object.fromEntries(records)) },
    });
  }

  // A conflict, or an object that is not there yet, is retried in the next round.
  return () => reconcile().catch((error) => console.log(`${BUILT_IN}: ${error.message}`));
}
