// A proxy in front of the real API server. It records what the program asks, and injects faults.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { scratch } from '../process.ts';
import { makeCertificate } from './certificates.ts';
import { writeKubeconfig } from './kubeconfig.ts';
import type { Rig } from './rig.ts';

export type Proxy = Awaited<ReturnType<typeof startProxy>>;

/** One request, in the words of RBAC. A list that only asks about a version has the verb "probe". */
export interface Call {
  verb: string;
  resource: string;
  name: string | undefined;
  query: URLSearchParams;
  headers: IncomingMessage['headers'];
  body: string;
  /** Tells connections apart. */
  clientPort: number;
  at: number;
  /** The real server's answer, once it has come. */
  status?: number;
  closed: boolean;
}

export interface Exchange {
  call: Call;
  response: ServerResponse;
  /** Passes the request on, and returns the real server's reply without relaying it. */
  upstream: () => Promise<IncomingMessage>;
  /** Does what the proxy does with no fault. */
  forward: () => Promise<void>;
  /** The same, but each part of the reply arrives late: the headers, each line of a watch, and the end. */
  forwardLate: (ms: number) => Promise<void>;
}

export type Fault = (exchange: Exchange) => unknown;
export type Match = Partial<Pick<Call, 'verb' | 'resource' | 'name'>> | ((call: Call) => boolean);
/** Relays one line of a watch in its own way, or not at all. */
export type LineFault = (line: string, response: ServerResponse) => void;

export const isWrite = (call: Call) => ['create', 'update', 'patch', 'delete'].includes(call.verb);
export const isOutputWrite = (call: Call) => isWrite(call) && call.resource === 'configmaps';

const matches = (match: Match, call: Call) =>
  typeof match === 'function' ? match(call) : Object.entries(match).every(([key, value]) => call[key] === value);

export async function startProxy(rig: Pick<Rig, 'server' | 'token'> & { serving: { cert: string } }) {
  const agent = new Agent({ ca: rig.serving.cert, keepAlive: true });
  const calls: Call[] = [];
  const open = new Set<Exchange>();
  const silenced = new WeakSet<Call>();
  const faults = new Rules<Fault>();
  const lineFaults = new Rules<LineFault>();
  let maxPage = Number.POSITIVE_INFINITY;
  let fromCache = false;

  async function relay({ call, response, upstream }: Exchange, deliver = (send: () => void): unknown => send()) {
    const send = (action: () => void) => deliver(() => silenced.has(call) || response.writableEnded || action());
    const reply = await upstream();
    send(() => response.writeHead(reply.statusCode as number, reply.headers).flushHeaders());
    if (call.verb === 'watch' && reply.statusCode === 200) {
      for await (const line of createInterface({ input: reply })) {
        send(() => {
          const fault = lineFaults.take(call);
          if (fault) fault(line, response);
          else response.write(`${line}\n`);
        });
      }
    } else for await (const chunk of reply) send(() => response.write(chunk));
    send(() => response.end());
  }

  async function handle(incoming: IncomingMessage, response: ServerResponse) {
    const body = Buffer.concat(await incoming.toArray());
    const call = describe(incoming, body.toString());
    const exchange: Exchange = {
      call,
      response,
      forward: () => relay(exchange),
      forwardLate: (ms) => relay(exchange, (send) => setTimeout(send, ms)),
      async upstream() {
        const path = incoming.url.replace(/(?<=[?&]limit=)\d+/, (limit) => String(Math.min(Number(limit), maxPage)));
        const cached = fromCache && call.verb === 'list' ? '&resourceVersion=0' : '';
        const sent = request(rig.server + path + cached, { method: incoming.method, headers: incoming.headers, agent });
        // A write that has reached the proxy goes on to commit, as one does that has reached a load balancer.
        if (!isWrite(call)) response.on('close', () => response.writableFinished || sent.destroy());
        const [reply] = await once(sent.end(body), 'response');
        sent.on('error', () => {});
        reply.on('error', () => silenced.has(call) || response.destroy());
        call.status = reply.statusCode;
        return reply;
      },
    };
    calls.push(call);
    open.add(exchange);
    response.on('close', () => {
      call.closed = true;
      open.delete(exchange);
    });
    try {
      await (faults.take(call) ?? relay)(exchange);
    } catch {
      if (!silenced.has(call)) response.destroy();
    }
  }

  const certificate = await makeCertificate('proxy');
  const caFile = join(scratch(), 'ca.crt');
  writeFileSync(caFile, certificate.cert);
  const server = createServer({ ...certificate, keepAliveTimeout: 0 }, (incoming, response) => {
    handle(incoming, response).catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cluster = {
    server: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'certificate-authority': caFile,
  };
  const openOnes = (match: Match) => [...open].filter(({ call }) => matches(match, call));

  return {
    kubeconfig: writeKubeconfig(cluster, { token: rig.token }),
    kubeconfigFor: (user: object) => writeKubeconfig(cluster, user),
    calls: (match: Match = {}) => calls.filter((call) => matches(match, call)),
    forgetCalls: () => calls.splice(0),
    /** Whether such a watch is open at the real server. */
    watching: (match: Match) => openOnes(match).some(({ call }) => call.verb === 'watch' && call.status === 200),
    /** Answers matching requests with `fault`, `times` times or until the returned rule is removed. */
    inject: (match: Match, fault: Fault, times?: number) => faults.add(match, fault, times),
    /** The same for each line of matching watches, open ones too. */
    injectLines: (match: Match, fault: LineFault, times?: number) => lineFaults.add(match, fault, times),
    /** Does something to matching requests that are under way. */
    disturb(match: Match, action: (response: ServerResponse) => void) {
      for (const { response } of openOnes(match)) action(response);
    },
    /** Lets nothing more through on matching requests that are under way, not even their end. */
    silence(match: Match) {
      for (const { call } of openOnes(match)) silenced.add(call);
    },
    /** Makes lists of many pages out of few objects. A server may always send fewer than it is asked for. */
    limitPages(objects: number) {
      maxPage = objects;
    },
    /** Has lists served from the watch cache, as kube-apiserver does from 1.31 with a newer etcd than ours. */
    listFromCache() {
      fromCache = true;
    },
    clearFaults() {
      faults.clear();
      lineFaults.clear();
    },
    /** Serves a certificate from a new CA. Returns the function that gives clients the new CA file. */
    async rotateCa() {
      const next = await makeCertificate('proxy');
      server.setSecureContext(next);
      server.closeAllConnections();
      return () => writeFileSync(caFile, next.cert);
    },
    stop() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}

class Rules<F> {
  #rules = new Set<{ match: Match; fault: F; times: number; hits: number; remove: () => void }>();

  add(match: Match, fault: F, times = Number.POSITIVE_INFINITY) {
    const rule = { match, fault, times, hits: 0, remove: () => void this.#rules.delete(rule) };
    this.#rules.add(rule);
    return rule;
  }

  take(call: Call) {
    const rule = [...this.#rules].find(({ match, hits, times }) => hits < times && matches(match, call));
    if (rule) rule.hits++;
    return rule?.fault;
  }

  clear() {
    this.#rules.clear();
  }
}

function describe(incoming: IncomingMessage, body: string): Call {
  const { pathname, searchParams: query } = new URL(incoming.url ?? '', 'https://proxy');
  const [, resource = '', pathName] =
    /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/[^/]+)?\/([^/]+)(?:\/([^/]+))?/.exec(pathname) ?? [];
  const list = query.get('limit') === '1' ? 'probe' : 'list';
  const read = query.has('watch') ? 'watch' : pathName ? 'get' : list;
  const verb = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' }[incoming.method as string] ?? read;
  const name = pathName ?? query.get('fieldSelector')?.replace('metadata.name=', '');
  const clientPort = incoming.socket.remotePort as number;
  return {
    verb,
    resource,
    name,
    query,
    headers: incoming.headers,
    body,
    clientPort,
    at: performance.now(),
    closed: false,
  };
}
