// What keeps an old answer alive after the records have changed.
import type { Directive } from '../../../inspect/coredns/corefile.ts';
import { type DnsServer, servesRecords } from '../../../inspect/coredns/dns-servers.ts';
import { titleOf } from '../../../inspect/pods/programs.ts';
import { inCorefile } from '../../fixes/fixes.ts';
import { type Found, fail, warn } from '../check.ts';

/** kubeadm's `cache 30` is as long as a wrong answer should last. */
const MAX_SECONDS = 30;
/** Of both the `hosts` and the `cache` plugin. */
const DEFAULT_SECONDS = 3600;

export function neverReloads(server: DnsServer): Found {
  const { records, workload } = server;
  if (records.state !== 'served') return undefined;
  if (records.file.bySubPath) {
    const fix = `Mount the whole volume ${records.file.volume} as a folder, with no subPath.`;
    return fail('records-frozen', `${titleOf(workload)} mounts the records with subPath.`, fix);
  }
  if (!/^0+[a-z]*$/.test(option(records.hosts, 'reload')?.[0] ?? '')) return undefined;
  const fix = `Write "reload 1s" in the hosts block ${inCorefile(server)}.`;
  return fail('records-frozen', `The hosts block of ${titleOf(workload)} has "reload 0".`, fix);
}

export function longTtl(server: DnsServer): Found {
  if (server.records.state !== 'served') return undefined;
  const ttl = Number(option(server.records.hosts, 'ttl')?.[0] ?? DEFAULT_SECONDS);
  const message = `${titleOf(server.workload)} answers with a TTL of ${ttl} s.`;
  const fix = `Write "ttl 5" in the hosts block ${inCorefile(server)}.`;
  return ttl > MAX_SECONDS ? warn('long-cache', message, fix) : undefined;
}

export function longCache(server: DnsServer): Found {
  const seconds = Math.max(0, ...server.plugins.filter(({ name }) => name === 'cache').map(cacheSeconds));
  if (!servesRecords(server) || seconds <= MAX_SECONDS) return undefined;
  const fix = `Write "cache ${MAX_SECONDS}", with no longer time in its block, ${inCorefile(server)}.`;
  return warn('long-cache', `${titleOf(server.workload)} caches for up to ${seconds} s.`, fix);
}

/** `cache [TTL] [ZONES...]`, whose `success` and `denial` lines are `CAPACITY [TTL]`. */
function cacheSeconds(cache: Directive): number {
  const timed = /^\d+$/.test(cache.args[0] ?? '');
  const zones = cache.args.slice(timed ? 1 : 0);
  if (zones.length > 0 && !zones.includes('.')) return 0;
  const general = timed ? cache.args[0] : DEFAULT_SECONDS;
  return Math.max(...['success', 'denial'].map((kind) => Number(option(cache, kind)?.[1] ?? general) || 0));
}

function option({ body }: Directive, name: string): readonly string[] | undefined {
  return body.findLast((directive) => directive.name === name)?.args;
}
