// Asks one kube-apiserver how it is. No load balancer is in between, and no credentials are needed.
import { get } from 'node:https';
import { networkInterfaces } from 'node:os';
import type { TLSSocket } from 'node:tls';
import type { V1Pod } from '@kubernetes/client-node';
import { flagValue } from '../../../inspect/pods/command-line.ts';
import { expandedShellWords } from '../../../inspect/pods/variables.ts';
import { canonicalAddress, isLoopback, isRoutable, parsePort, validAddresses } from '../../../lib/addresses.ts';
import { codeOf } from '../../../lib/errors.ts';
import { containerOf } from '../manifest/wiring.ts';

const DEFAULT_PORT = 6443;
/** Stands for a --bind-address that only the kubelet knows, such as a variable with the host's IP. */
const SOME_LOCAL_ADDRESS = '';
const TIMEOUT_MS = 5_000;
/** For this name kube-apiserver shows a certificate that is new at each start. */
const LOOPBACK_NAME = 'apiserver-loopback-client';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export interface Reply {
  /** The HTTP status of /readyz. */
  readonly status: number;
  /** Differs for each run of kube-apiserver. */
  readonly instance: string;
}

/** `closed` means that nothing listens, while a server that is `silent` may only be busy. */
export type ProbeResult = Reply | 'closed' | 'silent';

/** Not --advertise-address, which may be a load balancer's. With no --bind-address it listens on loopback too. */
export function endpointOf(pod: V1Pod): Endpoint {
  const args = expandedShellWords(containerOf(pod));
  const address = flagValue({ args }, 'bind-address') ?? '';
  return {
    host: address.includes('$') ? SOME_LOCAL_ADDRESS : (canonicalAddress(address) ?? '127.0.0.1'),
    port: parsePort(flagValue({ args }, 'secure-port') ?? '') ?? DEFAULT_PORT,
  };
}

/** For this host's own kube-apiserver. */
export async function probe(endpoint: Endpoint): Promise<ProbeResult> {
  return (await listenersAt(endpoint))[0]?.reply ?? 'closed';
}

/** What listens there on this host. There can be several only where the address is not known. */
export async function listenersAt({
  host,
  port,
}: Endpoint): Promise<{ endpoint: Endpoint; reply: Reply | 'silent' }[]> {
  const probes = (host === SOME_LOCAL_ADDRESS ? localAddresses() : [host]).map(async (address) => {
    const endpoint = { host: address, port };
    // This fails before any packet is sent where the address is another host's, as in a copy of a manifest.
    const reply = await probeRemote(endpoint, address);
    return reply === 'closed' ? [] : [{ endpoint, reply }];
  });
  return (await Promise.all(probes)).flat();
}

function localAddresses(): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((entries = []) => entries.map(({ address }) => address));
  return validAddresses(addresses).filter((address) => isRoutable(address) || isLoopback(address));
}

export function probeRemote({ host, port }: Endpoint, localAddress?: string): Promise<ProbeResult> {
  const options = {
    host,
    port,
    path: '/readyz',
    localAddress,
    servername: LOOPBACK_NAME,
    // No CA signs that certificate. Nothing secret is sent, and only the status is read.
    rejectUnauthorized: false,
    agent: false,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  return new Promise((resolve) => {
    const request = get(options, ({ socket, statusCode = 0 }) => {
      resolve({ status: statusCode, instance: (socket as TLSSocket).getPeerCertificate().fingerprint256 });
      request.destroy();
    });
    request.on('error', (error) => {
      resolve(['ECONNREFUSED', 'EADDRNOTAVAIL'].includes(codeOf(error) ?? '') ? 'closed' : 'silent');
    });
  });
}
