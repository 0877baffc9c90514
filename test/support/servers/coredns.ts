import { Resolver } from 'node:dns/promises';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readHostResolverManifests, readManifests } from '../chart.ts';
import { freePort, scratch, startProcess } from '../process.ts';
import { toolPath } from '../tools/tools.ts';
import { until } from '../wait.ts';

/** Starts real CoreDNS. `corefile` must bind to 127.0.0.1 on the given port, and forward to nothing but loopback. */
export async function startCoreDns(corefile: (port: number) => string) {
  const port = await freePort();
  const path = join(scratch(), 'Corefile');
  writeFileSync(path, corefile(port));
  const child = startProcess(toolPath('coredns'), ['-conf', path]);
  await until('CoreDNS', () => child.output().includes('CoreDNS-') || !child.running());
  if (!child.running()) throw new Error(`CoreDNS did not start:\n${child.output()}`);
  return {
    ...child,
    port,
    corefilePath: path,
    lookup: (name: string, type?: 'A' | 'AAAA' | 'PTR') => lookup(port, name, type),
  };
}

/** The answers, sorted; none where the name is unknown. */
export async function lookup(port: number, name: string, type: 'A' | 'AAAA' | 'PTR' = 'A') {
  // A new resolver each time, since each has a cache.
  const resolver = new Resolver({ timeout: 2_000, tries: 2 });
  resolver.setServers([`127.0.0.1:${port}`]);
  try {
    return ((await resolver.resolve(name, type)) as string[]).sort();
  } catch (error) {
    if (['ENOTFOUND', 'ENODATA', 'ESERVFAIL'].includes(error.code)) return [];
    throw error;
  }
}

/**
 * CoreDNS serving a hosts file with the Corefile that we ship, moved to loopback. `clusterDns` and `nodeResolver` are
 * the ports that it forwards to; by default they lead to a server block that knows no name.
 */
export async function serveHostsFile(
  path: string,
  options: { corefile?: string; clusterDns?: number; nodeResolver?: number | 'itself' } = {},
) {
  const [router, ready, health, metrics, nobody] = await Promise.all(Array.from({ length: 5 }, freePort));
  const { corefile = readManifests().file('Corefile'), clusterDns = nobody, nodeResolver = nobody } = options;
  const server = await startCoreDns((port) => {
    const moved = corefile
      .replace(/forward \. (?!127\.0\.0\.1:1054 )(.*)/g, (_, target, at) => {
        const to = at < corefile.lastIndexOf('.:1054 {') ? clusterDns : nodeResolver;
        return `forward . 127.0.0.1:${to === 'itself' ? port : to} # was ${target}`;
      })
      .replace('.:1053 {', `.:${port} {\n bind 127.0.0.1`)
      .replaceAll(':1054 ', `:${router} `)
      .replace('ready :8181', `ready 127.0.0.1:${ready}`)
      .replace('health :8082', `health 127.0.0.1:${health}`)
      .replace('prometheus :9153', `prometheus 127.0.0.1:${metrics}`)
      .replace('/run/tunnel-dns/hosts', () => path);
    return `${moved}\n.:${nobody} {\n bind 127.0.0.1\n template ANY ANY {\n rcode NXDOMAIN\n }\n}`;
  });
  return { ...server, readyPort: ready, healthPort: health, metricsPort: metrics };
}

/** CoreDNS serving a hosts file with the host resolver's Corefile, moved to free ports of 127.0.0.1. */
export async function serveHostResolver(path: string, corefile = readHostResolverManifests().file('Corefile')) {
  const [healthPort, metricsPort] = await Promise.all([freePort(), freePort()]);
  const server = await startCoreDns((port) =>
    corefile
      .replaceAll('127.0.10.53', '127.0.0.1')
      .replace('.:53 {', `.:${port} {`)
      .replace(':10534', `:${healthPort}`)
      .replace(':10533', `:${metricsPort}`)
      .replace('/run/tunnel-dns/hosts', () => path),
  );
  return { ...server, healthPort, metricsPort };
}
