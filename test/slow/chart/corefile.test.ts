// The Corefiles of the shipped pods, in real CoreDNS.
import { Resolver } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { replaceFile } from '../../../src/lib/replace-file.ts';
import { readHostResolverManifests, renderChart } from '../../support/chart.ts';
import { hosts, TUNNEL_IP } from '../../support/objects.ts';
import { scratch } from '../../support/process.ts';
import { serveHostResolver, serveHostsFile, startCoreDns } from '../../support/servers/coredns.ts';

const CLUSTER_DNS_SAYS = '127.5.0.1';
const NODE_RESOLVER_SAYS = '127.6.0.1';

function stopAfterwards<T extends { stop: () => unknown }>(server: T) {
  onTestFinished(async () => {
    await server.stop();
  });
  return server;
}

/** A server that knows every name, so that an answer shows where the query went. */
async function upstream(address: string, name: string) {
  const answer = (type: string, data: string) =>
    `template IN ${type} {\n answer "{{ .Name }} 60 IN ${type} ${data}"\n}`;
  const block = (port: number) => `.:${port} {\n bind 127.0.0.1\n ${answer('A', address)}\n ${answer('PTR', name)}\n}`;
  return stopAfterwards(await startCoreDns(block)).port;
}

const upstreams = async () => ({
  clusterDns: await upstream(CLUSTER_DNS_SAYS, 'cluster-dns.'),
  nodeResolver: await upstream(NODE_RESOLVER_SAYS, 'node-resolver.'),
});

async function serve(records: Parameters<typeof hosts>[0] | undefined, options?: Parameters<typeof serveHostsFile>[1]) {
  const path = join(scratch(), 'hosts');
  const publish = (next) => replaceFile(path, hosts(next));
  if (records) await publish(records);
  const dns = stopAfterwards(await serveHostsFile(path, options));
  const resolver = new Resolver({ timeout: 10_000, tries: 1 });
  resolver.setServers([`127.0.0.1:${dns.port}`]);
  return { ...dns, publish, resolver };
}

describe('the shipped Corefile', () => {
  test('a name asked for too early answers as soon as it exists, and follows each change', async () => {
    const dns = await serve(undefined);
    await expect(dns.resolver.resolve4('edge-1')).rejects.toMatchObject({ code: 'ENOTFOUND' });
    // Well below any cache time, and the default reload of five seconds.
    const soon = { timeout: 2_000 };
    for (const address of [TUNNEL_IP, '127.96.0.11', '127.96.0.12']) {
      await dns.publish({ 'edge-1': address });
      await expect.poll(() => dns.lookup('edge-1'), soon).toEqual([address]);
    }
    await dns.publish({});
    await expect.poll(() => dns.lookup('edge-1'), soon).toEqual([]);
  });

  test('node names win, the cluster domain goes to the cluster DNS, and the rest to the node', async () => {
    const dns = await serve({ 'edge-1': TUNNEL_IP, 'odd.cluster.local': '127.1.0.1' }, await upstreams());
    expect(await dns.resolver.resolve4('edge-1', { ttl: true })).toEqual([{ address: TUNNEL_IP, ttl: 5 }]);
    expect(await dns.lookup('odd.cluster.local')).toEqual(['127.1.0.1']);
    expect(await dns.lookup('web.default.svc.cluster.local')).toEqual([CLUSTER_DNS_SAYS]);
    expect(await dns.lookup('etcd.example')).toEqual([NODE_RESOLVER_SAYS]);
  });

  test('a node with no IPv6 address gets an empty AAAA answer, which waits for no upstream', async () => {
    const dns = await serve({ 'edge-1': TUNNEL_IP });
    await expect(dns.resolver.resolve6('edge-1')).rejects.toMatchObject({ code: 'ENODATA' });
  });

  test("the tunnel's address does not resolve back to every edge node", async () => {
    const fleet = Object.fromEntries(Array.from({ length: 2_000 }, (_, index) => [`edge-${index}`, TUNNEL_IP]));
    const dns = await serve(fleet, await upstreams());
    expect(await dns.lookup('edge-1999')).toEqual([TUNNEL_IP]);
    expect(await dns.lookup('10.0.96.127.in-addr.arpa', 'PTR')).toEqual(['cluster-dns']);
  });

  test("a node's resolver that leads back to us does not break node names", async () => {
    const dns = await serve({ 'edge-1': TUNNEL_IP }, { nodeResolver: 'itself' });
    await expect(dns.resolver.resolve4('etcd.example')).rejects.toMatchObject({ code: 'EREFUSED' });
    expect(await dns.lookup('edge-1')).toEqual([TUNNEL_IP]);
  });

  test('after SIGTERM it is no longer ready, but keeps answering', async () => {
    const dns = await serve({ 'edge-1': TUNNEL_IP });
    expect((await fetch(`http://127.0.0.1:${dns.healthPort}/health`)).status).toBe(200);
    const ready = () => fetch(`http://127.0.0.1:${dns.readyPort}/ready`, { headers: { Connection: 'close' } });
    expect((await ready()).status).toBe(200);
    dns.signal('SIGTERM');
    await expect.poll(dns.output).toContain('lameduck');
    await expect(ready()).rejects.toThrow('fetch failed');
    expect(await dns.lookup('edge-1')).toEqual([TUNNEL_IP]);
    expect(await dns.exited).toBe(0);
  });

  test('it follows the values', async () => {
    const { file } = await renderChart({
      controller: { clusterDomain: 'Edge.Internal.' },
      dns: { ttl: 2, clusterDNS: '127.96.0.53', upstreams: ['127.0.0.8', '::1'] },
    });
    const corefile = file('Corefile');
    expect(corefile.match(/(?<=forward \. ).*[^{\n]$/gm)).toEqual(['127.96.0.53', '127.0.0.8 ::1']);
    const dns = await serve({ 'edge-1': TUNNEL_IP }, { corefile, ...(await upstreams()) });
    expect(await dns.resolver.resolve4('edge-1', { ttl: true })).toEqual([{ address: TUNNEL_IP, ttl: 2 }]);
    expect(await dns.lookup('web.default.svc.edge.internal')).toEqual([CLUSTER_DNS_SAYS]);
    expect(await dns.lookup('web.default.svc.cluster.local')).toEqual([NODE_RESOLVER_SAYS]);
  });

  test('queries are logged only with dns.queryLog, and each of them once', async () => {
    for (const queryLog of [false, true]) {
      const corefile = (await renderChart({ dns: { queryLog } })).file('Corefile');
      const dns = await serve({ 'edge-1': TUNNEL_IP }, { corefile });
      await dns.lookup('etcd.example');
      await dns.lookup('edge-1');
      const logged = () => (dns.output().match(/(?<="A IN )\S+/g) ?? []).sort();
      // Once it has ended, all of its output is here.
      if (!queryLog) await dns.stop();
      await expect.poll(logged).toEqual(queryLog ? ['edge-1.', 'etcd.example.'] : []);
    }
  });
});

describe("the host resolver's Corefile", () => {
  async function serveOnHost(corefile?: string) {
    const path = join(scratch(), 'hosts');
    const dns = stopAfterwards(await serveHostResolver(path, corefile));
    const resolver = new Resolver({ timeout: 10_000, tries: 1 });
    resolver.setServers([`127.0.0.1:${dns.port}`]);
    return { ...dns, resolver, publish: (records) => replaceFile(path, hosts(records)) };
  }

  test('it answers the records, and sends the client on for any other name, also before there are any', async () => {
    expect(readHostResolverManifests().file('Corefile')).not.toMatch(/^\s*(forward|fallthrough|cache)\b/m);
    const dns = await serveOnHost();
    await expect(dns.resolver.resolve4('edge-1')).rejects.toMatchObject({ code: 'ESERVFAIL' });
    await dns.publish({ 'edge-1': TUNNEL_IP });
    await expect.poll(() => dns.lookup('edge-1')).toEqual([TUNNEL_IP]);
    await expect(dns.resolver.resolve6('edge-1')).rejects.toMatchObject({ code: 'ENODATA' });
    for (const name of ['etcd-1', 'kubernetes.default.svc.cluster.local']) {
      await expect(dns.resolver.resolve4(name)).rejects.toMatchObject({ code: 'ESERVFAIL' });
    }
    expect(await dns.lookup('10.0.96.127.in-addr.arpa', 'PTR')).toEqual([]);
    expect((await fetch(`http://127.0.0.1:${dns.healthPort}/health`)).status).toBe(200);
  });

  test('it takes up a new Corefile, and no query fails meanwhile', async () => {
    const dns = await serveOnHost(readHostResolverManifests().file('Corefile').replace('reload 10s', 'reload 2s 1s'));
    await dns.publish({ 'edge-1': TUNNEL_IP });
    await expect.poll(() => dns.lookup('edge-1')).toEqual([TUNNEL_IP]);
    await replaceFile(dns.corefilePath, readFileSync(dns.corefilePath, 'utf8').replace('ttl 5', 'ttl 2'));
    while (!dns.output().includes('Reloading complete')) {
      const resolver = new Resolver({ timeout: 3_000, tries: 1 });
      resolver.setServers([`127.0.0.1:${dns.port}`]);
      expect(await resolver.resolve4('edge-1')).toEqual([TUNNEL_IP]);
    }
    expect(await dns.resolver.resolve4('edge-1', { ttl: true })).toEqual([{ address: TUNNEL_IP, ttl: 2 }]);
    expect((await fetch(`http://127.0.0.1:${dns.healthPort}/health`)).status).toBe(200);
  });

  test('it follows dns.queryLog and dns.ttl', async () => {
    const { find } = await renderChart({ hostResolver: { enabled: true }, dns: { queryLog: true, ttl: 2 } });
    const dns = await serveOnHost(find('ConfigMap', 'tunnel-dns-controller-host-resolver').data.Corefile);
    await dns.publish({ 'edge-1': TUNNEL_IP });
    await expect.poll(() => dns.resolver.resolve4('edge-1', { ttl: true })).toEqual([{ address: TUNNEL_IP, ttl: 2 }]);
    await expect.poll(dns.output).toContain('"A IN edge-1.');
  });
});
