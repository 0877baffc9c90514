// Any value that the API server accepts, at the extremes of its size or range, must leave us working.
import { describe, expect } from 'vitest';
import { CONFIG, LEASE, LEASES, OUTPUT, PODS, SERVICE, VALIDATING_WEBHOOKS } from '../../support/cluster.ts';
import { QUICK_ELECTION, runProgram } from '../../support/controller.ts';
import { cloudNode, edgeNode, TUNNEL_IP, tunnelConfig, tunnelService } from '../../support/objects.ts';
import { test } from '../../support/test.ts';
import { imageEnv } from '../../support/tools/image-runtime.ts';

const MB = 1_000_000;
const INT32_MAX = 2 ** 31 - 1;
/** The API server writes each of these as the six bytes `\u003c`. */
const escaped = (bytes: number) => '<'.repeat(bytes);
const many = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index));
const keyed = (count: number, value: string) => Object.fromEntries(many(count, (index) => [`k${index}`, value]));
const address = (index: number) => `127.9.${index >> 8}.${index & 255}`;

const nodes = (count: number, make: (name: string) => object) => (cluster) =>
  cluster.create(...many(count, (index) => make(`odd-${index}`)));
const config = (key: string, value: string) => (cluster) => cluster.patch(CONFIG, { data: { [key]: value } });
const output = (text: string) => (cluster) => cluster.patch(OUTPUT, { data: { 'tunnel-nodes': text } });

const apiServerPods = (count: number, fields: object) => async (cluster) => {
  const containers = [{ name: 'kube-apiserver', image: 'kube-apiserver', ...fields }];
  for (const name of many(count, (index) => `odd-${index}`)) {
    await cluster.post(PODS, { metadata: { name, labels: { component: 'kube-apiserver' } }, spec: { containers } });
  }
};

/** They have no rules, so nothing ever calls them. */
const webhooks = (count: number, urls: string[]) => async (cluster) => {
  const common = { admissionReviewVersions: ['v1'], sideEffects: 'None' };
  const hooks = urls.map((url, index) => ({ name: `h${index}.test.example`, clientConfig: { url }, ...common }));
  for (const name of many(count, (index) => `odd-${index}`)) {
    await cluster.post(VALIDATING_WEBHOOKS, { metadata: { name }, webhooks: hooks });
  }
};

const EXTREMES = {
  'Nodes with the longest names': (cluster) =>
    cluster.create(edgeNode('a'.repeat(253)), edgeNode(many(127, () => 'a').join('.'))),
  'a Node named like a property of every object': (cluster) =>
    cluster.create(edgeNode('constructor', ['Hostname', '__proto__'])),
  'a Node with 20,000 addresses': nodes(1, (name) => cloudNode(name, ...many(20_000, address))),
  'a Node with 30,000 labels': nodes(1, (name) => ({
    ...edgeNode(name),
    metadata: { name, labels: keyed(30_000, '') },
  })),
  'a Hostname of a million dots': nodes(1, (name) => edgeNode(name, ['Hostname', `${'.'.repeat(MB)}a`])),
  'an address of a million colons': nodes(1, (name) => cloudNode(name, ':'.repeat(MB), `::1%${'a'.repeat(1_000)}`)),
  'a page of Nodes of 1 MB each': nodes(50, (name) => edgeNode(name, ['Hostname', 'a'.repeat(MB)])),
  'six Nodes of 9 MB each as JSON': nodes(6, (name) => edgeNode(name, ['Hostname', escaped(1.5 * MB)])),

  'a Service with 5,000 ports': (cluster) =>
    cluster.patch(SERVICE, { spec: { ports: many(5_000, (index) => ({ name: `p${index}`, port: 20_000 + index })) } }),
  'a Service that is being deleted': async (cluster) => {
    await cluster.patch(SERVICE, { metadata: { finalizers: ['test.example/hold'] } });
    await cluster.delete(SERVICE);
  },

  'a port of a million digits': config('https-proxy-ports', '9'.repeat(MB)),
  'a million spaces in the pairs': config('dnat-ports-pair', `1${' \t\n'.repeat(MB / 3)}=`),
  'a million signs in the pairs': config('dnat-ports-pair', '='.repeat(MB)),
  '100,000 bad ports': config('https-proxy-ports', many(100_000, (index) => `x${index}`).join()),
  'one port 200,000 times': config('https-proxy-ports', '9443,'.repeat(200_000)),

  'an output with one name at 50,000 addresses': output(many(50_000, (index) => `${address(index)} a`).join('\n')),
  'an output with 140,000 names on one line': output(`127.9.9.9 ${many(140_000, (index) => `n${index}`).join(' ')}`),
  'an output with one name of 1 MB': output(`127.9.9.9 ${escaped(MB)}`),
  'an output of a million empty lines': output('\n'.repeat(MB)),
  'an output of a million spaces': output(`127.9.9.9${' '.repeat(MB)}#`),
  'an output with 30,000 other keys': (cluster) => cluster.patch(OUTPUT, { data: keyed(30_000, 'v') }),
  'an output that is being deleted': async (cluster) => {
    await cluster.patch(OUTPUT, { metadata: { finalizers: ['test.example/hold'] } });
    await cluster.delete(OUTPUT);
  },

  'a kube-apiserver with 50,000 arguments': apiServerPods(1, {
    command: ['kube-apiserver', ...many(50_000, (index) => `--etcd-servers=h${index}`)],
  }),
  'a kube-apiserver with 100,000 etcd servers': apiServerPods(1, {
    command: ['kube-apiserver', `--etcd-servers=${many(100_000, (index) => `h${index}`).join()}`],
  }),
  'a kube-apiserver in a script of 1 MB': apiServerPods(1, {
    command: ['sh', '-c', `kube-apiserver ${`"$(' \\`.repeat(MB / 6)}`],
  }),
  'six kube-apiservers of 9 MB each as JSON': apiServerPods(6, { command: ['kube-apiserver', escaped(1.5 * MB)] }),
  '3,000 webhooks': webhooks(
    1,
    many(3_000, (index) => `https://h${index}.invalid`),
  ),
  'a webhook whose host takes 1 MB': webhooks(1, [`https://${'a.'.repeat(MB / 2)}invalid`]),
  'webhook URLs that only Go can parse': webhooks(1, [
    'https://[fe80::1%25lo]',
    'https://a<b.invalid:99999',
    'https://1.2.3.4.5',
  ]),
};

/** With a finalizer they would outlast the reset of the cluster. */
async function removeFinalizers(cluster) {
  for (const path of [SERVICE, OUTPUT, LEASE]) {
    if ((await cluster.get(path))?.metadata.finalizers) await cluster.patch(path, { metadata: { finalizers: null } });
  }
}

test.for(Object.keys(EXTREMES))('%s', async (name, { cluster, rig, start, onTestFinished }) => {
  onTestFinished(() => removeFinalizers(cluster));
  const env = imageEnv();
  async function expectWork(node: string, port: number) {
    await cluster.create(edgeNode(node));
    await cluster.patch(CONFIG, { data: { 'http-proxy-ports': String(port) } });
    await expect
      .poll(async () => (await cluster.records()).includes(`${TUNNEL_IP}\t${node}`), { interval: 200 })
      .toBe(true);
    await expect.poll(async () => (await cluster.ports()).at(-1).port, { interval: 200 }).toBe(port);
  }
  await cluster.create(tunnelService(), tunnelConfig({}));
  const watching = await start([], { env });
  await watching.waitForLog('records written');

  await EXTREMES[name](cluster);
  const plan = await runProgram(['plan', `--kubeconfig=${rig.kubeconfig}`], { env });
  await expectWork('seen-by-a-watch', 9100);
  expect(await watching.stop('SIGTERM')).toBe(0);

  const listing = await start([], { env });
  await expectWork('seen-after-a-list', 9200);
  expect([0, 1], plan.stderr).toContain(plan.status);
  for (const { logs } of [watching, listing]) {
    expect(logs.filter((line) => line.raw)).toEqual([]);
    // A container runtime splits longer lines.
    expect(Math.max(...logs.map((line) => JSON.stringify(line).length))).toBeLessThan(16 * 1024);
  }
});

test('a load balancer with 20,000 addresses leaves room for every node', async ({ cluster, start }) => {
  await cluster.create(tunnelService({ type: 'LoadBalancer' }), ...many(10, (index) => edgeNode(`edge-${index}`)));
  const ingress = many(20_000, (index) => ({ ip: address(index) }));
  await cluster.patch(`${SERVICE}/status`, { status: { loadBalancer: { ingress } } });
  await start(['--tunnel-address=load-balancer'], { env: imageEnv() });
  await expect.poll(() => cluster.records()).toContain(`${address(0)}\tedge-9`);
});

describe('the Lease', () => {
  const createLease = (cluster, spec, metadata = {}) =>
    cluster.post(LEASES, { metadata: { name: 'tunnel-dns-controller', ...metadata }, spec });
  const DEAD = { holderIdentity: 'dead', leaseDurationSeconds: 1 };

  test.for<[string, object?, object?]>([
    ['no spec'],
    ['a holder and no duration', { holderIdentity: 'dead' }],
    ['no holder and the longest duration', { leaseDurationSeconds: INT32_MAX }],
    ['the most transitions', { ...DEAD, leaseTransitions: INT32_MAX }],
    ['a holder of 1 MB', { ...DEAD, holderIdentity: escaped(MB) }],
    [
      'the first and last times',
      { ...DEAD, acquireTime: '0001-01-01T00:00:00.000001Z', renewTime: '9999-12-31T23:59:59.999999Z' },
    ],
    ['the largest annotations', DEAD, { annotations: { a: escaped(262_000) } }],
  ])('is taken when it has %s', async ([, spec, metadata], { cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('a'));
    await createLease(cluster, spec, metadata);
    await start(QUICK_ELECTION);
    await expect.poll(() => cluster.records()).toBe(`${TUNNEL_IP}\ta`);
  });

  test('is waited for when it is held for 68 years, until it is deleted', async ({ cluster, proxy, start }) => {
    await cluster.create(tunnelService(), edgeNode('a'));
    await createLease(cluster, { ...DEAD, leaseDurationSeconds: INT32_MAX });
    const controller = await start(QUICK_ELECTION, proxy);
    await expect.poll(() => proxy.calls({ verb: 'get', resource: 'leases' }).length).toBeGreaterThan(5);
    expect([await cluster.leaseHolder(), controller.logs.filter((line) => line.raw)]).toEqual(['dead', []]);
    await cluster.delete(LEASE);
    await expect.poll(() => cluster.records()).toBe(`${TUNNEL_IP}\ta`);
  });
});
