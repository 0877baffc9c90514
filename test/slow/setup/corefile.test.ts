import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decode, encode } from 'dns-packet';
import { expect } from 'vitest';
import { unwireCorefile, wireCorefile } from '../../../src/wiring/coredns/corefile-edit.ts';
import { edgeHosts, hosts, TUNNEL_IP, tunnelService } from '../../support/objects.ts';
import { freePort, scratch } from '../../support/process.ts';
import { startCoreDns } from '../../support/servers/coredns.ts';
import { test } from '../../support/test.ts';
import { K3S_COREFILE, KUBEADM_COREFILE } from '../../support/wiring/corefiles.ts';
import { COREFILE, IMPORTS, NAMES } from '../../support/wiring/imported-zones.ts';

const RECORDS = { 'edge-1': TUNNEL_IP, 'edge-2.corp.example': TUNNEL_IP };
const CHOICE = { key: 'tunnel-nodes', names: Object.keys(RECORDS) };
const zone = (name, plugins = '') => `${name}:53 {\n${plugins}  forward . /etc/resolv.conf\n}\n`;

const COREFILES = {
  kubeadm: KUBEADM_COREFILE,
  k3s: K3S_COREFILE,
  'CRLF and comments': `# hosts {\n${K3S_COREFILE.replace('conf\n', 'conf # }\n')}`.replaceAll('\n', '\r\n'),
  'several servers': zone('other.example') + KUBEADM_COREFILE + zone('corp.example'),
  'two hosts blocks':
    K3S_COREFILE + zone('corp.example', '  hosts {\n  127.0.0.9 a.corp.example\n  fallthrough\n  }\n'),
  'a snippet': `(common) {\n  errors\n}\n${KUBEADM_COREFILE.replace('errors', 'import common').trimEnd()}`,
};

/** Changes only addresses, ports and paths, so that CoreDNS stays on loopback and in a scratch folder. */
async function serve(corefile: string, kubeconfig: string) {
  const folder = scratch();
  writeFileSync(join(folder, 'tunnel-nodes'), hosts(RECORDS));
  writeFileSync(join(folder, 'NodeHosts'), hosts({ 'edge-1': '127.168.1.2', 'k3s-only': '127.0.0.7' }));
  const [upstream, health, ready, metrics, ...chains] = await Promise.all(Array.from({ length: 6 }, freePort));
  return startCoreDns((port) => {
    const moved = corefile
      .replaceAll(':53 {', `:${port} {\nbind 127.0.0.1`)
      .replace(/:1535([34])\b/g, (_, digit) => `:${chains[digit - 3]}`)
      .replace('health', `health 127.0.0.1:${health}`)
      .replace('ready', `ready 127.0.0.1:${ready}`)
      .replace(':9153', `127.0.0.1:${metrics}`)
      .replace('pods insecure', `pods insecure\nkubeconfig ${kubeconfig} rig`)
      .replaceAll('/etc/resolv.conf', `127.0.0.1:${upstream}`)
      .replace(/\/etc\/(tunnel-dns|coredns)\//g, `${folder}/`);
    return `${moved}\n.:${upstream} {\nbind 127.0.0.1\nhosts {\n127.0.0.8 outside.example www.corp.example\n}\n}`;
  });
}

test.for(Object.keys(COREFILES))('CoreDNS serves the records and all else: %s', async (name, { cluster, rig }) => {
  const original = COREFILES[name];
  const wired = wireCorefile(original, CHOICE);
  expect([wireCorefile(wired, CHOICE), unwireCorefile(wired)]).toEqual([wired, original]);

  await cluster.create(tunnelService({}, 'svc'));
  const dns = await serve(wired, rig.kubeconfig);
  try {
    for (const node of CHOICE.names) expect(await dns.lookup(node)).toEqual([TUNNEL_IP]);
    for (const other of ['outside.example', 'www.corp.example']) expect(await dns.lookup(other)).toEqual(['127.0.0.8']);
    expect(await dns.lookup('k3s-only')).toEqual(original.includes('NodeHosts') ? ['127.0.0.7'] : []);
    await expect.poll(() => dns.lookup('svc.kube-system.svc.cluster.local')).toEqual([TUNNEL_IP]);
    expect(await dns.lookup('10.0.96.127.in-addr.arpa', 'PTR')).not.toContain('edge-1');
  } finally {
    await dns.stop();
  }
});

/** A resolver would drop the reply to a rewritten query, whose question is not its own, and wait for another. */
async function addressesInReply(port: number, name: string) {
  const socket = createSocket('udp4');
  socket.send(encode({ type: 'query', questions: [{ type: 'A', name }] }), port, '127.0.0.1');
  const [reply] = await once(socket, 'message').finally(() => socket.close());
  return decode(reply).answers.map(({ data }) => data);
}

test.for(IMPORTS)('CoreDNS loses the names that we warn of, with an import of %s', async ([, files, taken]) => {
  const folder = scratch();
  writeFileSync(join(folder, 'tunnel-nodes'), edgeHosts(...NAMES));
  const dns = await startCoreDns((port) => {
    const moved = (text) =>
      text
        .replace(/:53\b/g, `:${port}`)
        .replace(/:\d+ \{\r?\n/g, '$&bind 127.0.0.1\n')
        .replace(/\/etc\/tunnel-dns\/|custom\//g, `${folder}/`);
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), moved(text));
    return moved(COREFILE);
  });
  try {
    for (const name of NAMES)
      expect(await addressesInReply(dns.port, name), name).toEqual(taken.includes(name) ? [] : [TUNNEL_IP]);
  } finally {
    await dns.stop();
  }
});
