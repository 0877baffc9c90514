// A working Raven in place of yurt-tunnel, with stand-ins for yurt-manager and the proxy that act as their source does.
import { CONFIG, CONFIG_MAPS, NODES, SERVICE, SERVICES } from '../cluster.ts';
import { configMap, TUNNEL_IP } from '../objects.ts';
import { until } from '../wait.ts';
import { DEPLOYMENTS, SLICES } from './deployments.ts';
import { gateway, OURS, service, TUNNEL_SERVER, workload } from './objects.ts';
import { DAEMON_SETS } from './stage.ts';
import type { World } from './world.ts';

export const GATEWAYS = '/apis/raven.openyurt.io/v1beta1/gateways';
export const GATEWAY = 'raven.openyurt.io/gateway';
export const RAVEN_CONFIG = `${CONFIG_MAPS}/raven-cfg`;
const SERVICE_NAME = 'x-raven-proxy-internal-svc';
const DEFINITIONS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

const DEFINITION = {
  metadata: { name: 'gateways.raven.openyurt.io' },
  spec: {
    group: 'raven.openyurt.io',
    scope: 'Cluster',
    names: { kind: 'Gateway', plural: 'gateways' },
    versions: [
      {
        name: 'v1beta1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/** Makes the Service from the exposed Gateways and raven-cfg in kube-system, and waits for DNS to follow. */
export async function reconcileRaven({ cluster, dns }: World) {
  const { items } = await cluster.get(GATEWAYS);
  const ports = items
    .filter(({ spec }) => spec.exposeType)
    .flatMap(({ spec }) => spec.proxyConfig?.proxyHTTPSPort?.split(',') ?? [])
    .map((port) => ({ name: `https-${port}`, port: Number(port), targetPort: 10263 }));
  const isOn = (await cluster.get(RAVEN_CONFIG))?.data['enable-l7-proxy'] === 'true' && ports.length > 0;
  const path = `${SERVICES}/${SERVICE_NAME}`;
  if (!isOn) await cluster.delete(path);
  else if (await cluster.get(path)) await cluster.patch(path, { spec: { ports } });
  else await cluster.create(service(SERVICE_NAME, { clusterIP: TUNNEL_IP, ports }));
  await cluster.delete(SLICES);
  await cluster.post(SLICES, {
    metadata: { name: 'raven', labels: { 'kubernetes.io/service-name': SERVICE_NAME } },
    addressType: 'IPv4',
    endpoints: [{ addresses: ['192.0.2.1'], nodeName: 'cloud-1' }],
  });
  // An edge node may have that address still from yurt-tunnel.
  await until('DNS', async () => (await dns.lookup('cloud-1')).includes(TUNNEL_IP) === isOn);
}

/** Both edge nodes are in the Gateway gw-shop, whose endpoint is edge-2. */
export async function moveToRaven(world: World) {
  const { cluster } = world;
  if (!(await cluster.get(`${DEFINITIONS}/${DEFINITION.metadata.name}`))) await cluster.post(DEFINITIONS, DEFINITION);
  await until('the Gateway API', () => cluster.get(GATEWAYS));
  const yurtTunnel = [SERVICE, CONFIG, `${DEPLOYMENTS}/${TUNNEL_SERVER}`, `${SERVICES}/x-tunnel-server-svc`];
  await Promise.all([GATEWAYS, DAEMON_SETS, ...yurtTunnel].map(cluster.delete));
  await cluster.create(
    configMap('raven-cfg', { 'enable-l7-proxy': 'true', 'enable-l3-tunnel': 'false' }),
    gateway('gw-cloud', 'cloud-1', { exposeType: 'PublicIP', proxyConfig: { proxyHTTPSPort: '10250,9445' } }),
    gateway('gw-shop', 'edge-2'),
    workload('Deployment', 'yurt-manager', { args: ['--controllers=-gateway-dns-controller,-nodelifecycle,*'] }),
  );
  for (const name of ['edge-1', 'edge-2'])
    await cluster.patch(`${NODES}/${name}`, { metadata: { labels: { [GATEWAY]: 'gw-shop' } } });
  await world.editContainer(OURS, ({ args }) => args.push('--profile=raven'));
  // The shipped Role names yurt-tunnel's objects.
  await world.edit(`/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/${OURS}`, ({ rules }) => {
    for (const rule of rules) delete rule.resourceNames;
  });
  await world.sync();
  await reconcileRaven(world);
}
