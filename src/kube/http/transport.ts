import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { PRODUCT, VERSION } from '../../lib/product.ts';
import { withDeadline } from '../../lib/time.ts';
import type { Credentials } from '../auth/credentials.ts';
import { type Access, ApiError, ConnectionError, hasStatus, KubeError } from '../errors.ts';
import { parseStatus, readText } from './body.ts';

export const DEFAULT_DEADLINE_MS = 10_000;
const USER_AGENT = `${PRODUCT}/${VERSION} (${process.platform}/${process.arch})`;
const AGENT_OPTIONS: http.AgentOptions = { keepAlive: true, maxFreeSockets: 4, timeout: 60_000 };

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  /** Covers the whole exchange, from the credentials to the last byte. */
  readonly deadlineMs?: number | undefined;
  /** Called at the last moment before the request leaves. It throws to hold the request back. */
  readonly beforeSend?: (() => void) | undefined;
}

export interface Request extends CallOptions {
  readonly access: Access;
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: object;
  readonly contentType?: string;
  readonly accept?: string;
}

/** Is told each request's status code, or "error" where none came. */
export type RequestObserver = (method: string, code: string) => void;

type BodyReader<T> = (body: IncomingMessage, restartDeadline: (ms: number) => void) => Promise<T>;

/** HTTP to the API server: kept-alive connections, a deadline on everything, and failures as typed errors. */
export class Transport {
  readonly credentials: Credentials;
  readonly #observe: RequestObserver;
  readonly #agents = { http: new http.Agent(AGENT_OPTIONS), https: new https.Agent(AGENT_OPTIONS) };

  constructor(credentials: Credentials, observe: RequestObserver = () => undefined) {
    this.credentials = credentials;
    this.#observe = observe;
  }

  /** Sends the request and hands the body of a successful reply to `read`. */
  async exchange<T>(request: Request, read: BodyReader<T>): Promise<T> {
    try {
      return await this.#attempt(request, read);
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      this.credentials.discard();
      return await this.#attempt(request, read);
    }
  }

  async #attempt<T>(request: Request, read: BodyReader<T>): Promise<T> {
    let answered = false;
    try {
      return await withDeadline(request.deadlineMs ?? DEFAULT_DEADLINE_MS, request.signal, async (signal, restart) => {
        const response = await this.#send(request, signal);
        const status = response.statusCode ?? 0;
        answered = true;
        this.#observe(request.method, String(status));
        if (status >= 200 && status < 300) return read(response, restart);
        const body = parseStatus(await readText(response, request.access));
        throw new ApiError(request.access, status, body, Number(response.headers['retry-after']));
      });
    } catch (error) {
      if (error instanceof KubeError || request.signal?.aborted) throw error;
      if (!answered) this.#observe(request.method, 'error');
      this.#resetConnections();
      throw new ConnectionError(request.access, error);
    }
  }

  async #send(request: Request, signal: AbortSignal): Promise<IncomingMessage> {
    const { server, options } = await this.credentials.endpoint();
    const url = new URL(server + request.path);
    for (const [key, value] of Object.entries(request.query ?? {})) {
      if (value !== undefined) url.searchParams.set(key, value);
    }
    const payload = request.body && Buffer.from(JSON.stringify(request.body));
    const headers = {
      ...options.headers,
      'User-Agent': USER_AGENT,
      Accept: request.accept ?? 'application/json, */*',
      ...(payload && { 'Content-Type': request.contentType ?? 'application/json', 'Content-Length': payload.length }),
    };
    const [scheme, agent] = url.protocol === 'http:' ? [http, this.#agents.http] : [https, this.#agents.https];

    request.beforeSend?.();
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      scheme
        .request(url, { agent, ...options, method: request.method, headers, signal }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }

  /** What broke one connection has likely broken the idle ones, and each would cost a deadline to find out. */
  #resetConnections(): void {
    for (const agent of Object.values(this.#agents)) {
      for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
    }
    this.credentials.refresh();
  }
}
