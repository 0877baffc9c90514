// The part of the isolated rig that runs inside its namespaces.
import { startRig } from '../servers/rig.ts';
import { relay } from './relay.ts';

const { options, apiSocket, doors } = JSON.parse(process.argv[2]);
const { server, token, serving, kubeconfig } = await startRig(options);
await relay({ path: apiSocket }, () => ({ host: '127.0.0.1', port: Number(new URL(server).port) }));
for (const { host, port, path } of doors) await relay({ host, port }, () => ({ path }));
console.log(JSON.stringify({ token, caFile: serving.certFile, kubeconfig }));
