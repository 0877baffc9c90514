import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import { messageOf, UserError } from '../lib/errors.ts';
import type { Logger } from './log.ts';

/** With no host, every interface. */
export interface BindAddress {
  readonly host: string | undefined;
  readonly port: number;
}

export interface ServerSettings {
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

type Routes = ReadonlyMap<string, () => Reply | Promise<Reply>>;

/** Serves /metrics and the probes. Returns the function that stops both. */
export async function serveTelemetry(
  settings: ServerSettings,
  registry: Registry,
  probes: Probes,
  log: Logger,
): Promise<() => void> {
  const metricsRoutes: Routes = new Map([
    ['/metrics', async () => ({ status: 200, body: await registry.metrics(), type: registry.contentType })],
  ]);
  const probeRoutes: Routes = new Map([
    ['/healthz', () => probeReply(probes.whyUnhealthy())],
    ['/readyz', () => probeReply(probes.whyUnready())],
  ]);

  const servers: Server[] = [];
  for (const [what, flag, address, routes] of [
    ['metrics', '--metrics-bind-address', settings.metricsBindAddress, metricsRoutes],
    ['probes', '--health-probe-bind-address', settings.healthProbeBindAddress, probeRoutes],
  ] as const) {
    if (address === 'off') continue;
    const server = await listen(address, routes).catch((error: unknown) => {
      throw new UserError(`${flag} cannot be used: ${messageOf(error)}. Give another address, or 0 to turn it off.`);
    });
    servers.push(server);
    log.info({ port: (server.address() as AddressInfo).port }, `serving ${what}`);
  }
  return () => {
    for (const server of servers) server.close().closeAllConnections();
  };
}

function probeReply(failure: string | undefined): Reply {
  return failure === undefined ? { status: 200, body: 'ok\n' } : { status: 503, body: `${failure}\n` };
}

async function listen(address: BindAddress, routes: Routes): Promise<Server> {
  const server = createServer((request, response) => {
    const route = routes.get(request.url?.split('?', 1)[0] ?? '');
    void Promise.resolve(route?.() ?? { status: 404, body: 'not found\n' })
      .catch((error: unknown): Reply => ({ status: 500, body: `${messageOf(error)}\n` }))
      .then(({ status, body, type = 'text/plain' }: Reply) =>
        response.writeHead(status, { 'Content-Type': type }).end(body),
      );
  });
  await once(server.listen(address), 'listening');
  return server;
}
