import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import { messageOf, UserError } from '../lib/errors.ts';
import type { Logger } from './log.ts';

/** With no host, every interface. */
export interface BindAddress {
  readonly host: string | undefined;
  readonly port: number;
}

interface ServerSettings {
  readonly metricsBindAddress: BindAddress | 'off';
  readonly healthProbeBindAddress: BindAddress | 'off';
}

/** Each returns why it fails, or undefined where it passes. */
export interface Probes {
  readonly whyUnready: () => string | undefined;
  readonly whyUnhealthy: () => string | undefined;
}

interface Reply {
  readonly status: number;
  readonly body: string;
  readonly type?: string;
}

type Routes = Readonly<Record<string, () => Promise<Reply>>>;

/** Serves /metrics and the probes. Returns the function that stops both. */
export async function serveTelemetry(
  settings: ServerSettings,
  registry: Registry,
  probes: Probes,
  log: Logger,
): Promise<() => void> {
  const servers: Server[] = [];
  const serve = async (what: string, flag: string, address: BindAddress | 'off', routes: Routes): Promise<void> => {
    if (address === 'off') return;
    const server = createServer((request, response) => void answer(routes, request, response));
    await once(server.listen(address), 'listening').catch((error: unknown) => {
      throw new UserError(`${flag} cannot be used: ${messageOf(error)}. Give another address, or 0 to turn it off.`);
    });
    servers.push(server);
    log.info({ port: (server.address() as AddressInfo).port }, `serving ${what}`);
  };
  await serve('metrics', '--metrics-bind-address', settings.metricsBindAddress, {
    '/metrics': async () => ({ status: 200, body: await registry.metrics(), type: registry.contentType }),
  });
  await serve('probes', '--health-probe-bind-address', settings.healthProbeBindAddress, {
    '/healthz': async () => probeReply(probes.whyUnhealthy()),
    '/readyz': async () => probeReply(probes.whyUnready()),
  });
  return () => {
    for (const server of servers) server.close().closeAllConnections();
  };
}

function probeReply(failure: string | undefined): Reply {
  return failure === undefined ? { status: 200, body: 'ok\n' } : { status: 503, body: `${failure}\n` };
}

async function answer(routes: Routes, { url = '' }: IncomingMessage, response: ServerResponse): Promise<void> {
  const [, route] = Object.entries(routes).find(([path]) => path === url.split('?', 1)[0]) ?? [];
  const reply = await route?.().catch((error: unknown): Reply => ({ status: 500, body: `${messageOf(error)}\n` }));
  const { status, body, type = 'text/plain' } = reply ?? { status: 404, body: 'not found\n' };
  response.writeHead(status, { 'Content-Type': type }).end(body);
}
