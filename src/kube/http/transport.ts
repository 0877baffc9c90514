import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { UserError } from '../../lib/errors.ts';
import { PRODUCT, VERSION } from '../../lib/product.ts';
import { DeadlineError, unlessAborted, withDeadline } from '../../lib/time.ts';
import type { Credentials, Endpoint } from '../auth/credentials.ts';
import {
  type Access,
  ApiError,
  ConnectionError,
  CredentialsError,
  isTransient,
  refusesCredentials,
} from '../errors.ts';
import { parseStatus, readText } from './body.ts';

export const DEFAULT_DEADLINE_MS = 10_000;
const USER_AGENT = `${PRODUCT}/${VERSION} (${process.platform}/${process.arch})`;
const AGENT_OPTIONS: http.AgentOptions = { keepAlive: true, maxFreeSockets: 4, timeout: 60_000 };

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  /** Covers the exchange up to its last byte. It begins when the credentials are there: a plugin has its own limit. */
  readonly deadlineMs?: number | undefined;
  /** Called at the last moment before the request leaves. It throws to hold the request back. */
  readonly beforeSend?: (() => void) | undefined;
}

export interface Request extends CallOptions {
  readonly access: Access;
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: object;
  readonly contentType?: string;
  readonly accept?: string;
  /** A kept connection may lead to a server that has lost etcd, and that a load balancer has long given up. */
  readonly newConnection?: boolean;
}

/** Is told each request's status code, or "error" where none came. */
export type RequestObserver = (method: string, code: string) => void;

type BodyReader<T> = (body: IncomingMessage, restartDeadline: (ms: number) => void) => Promise<T>;

/** HTTP to the API server: kept-alive connections, a deadline on everything, and failures as typed errors. */
export class Transport {
  readonly credentials: Credentials;
  readonly #observe: RequestObserver;
  #agents = newAgents();

  constructor(credentials: Credentials, observe: RequestObserver = () => undefined) {
    this.credentials = credentials;
    this.#observe = observe;
  }

  /** Sends the request and hands the body of a successful reply to `read`. What `read` throws stays as it is. */
  async exchange<T>(request: Request, read: BodyReader<T>): Promise<T> {
    const { config } = this.credentials;
    try {
      return await this.#attempt(request, read);
    } catch (error) {
      if (!refusesCredentials(error)) throw error;
      this.credentials.renew(config);
      return await this.#attempt(request, read);
    }
  }

  async #attempt<T>(request: Request, read: BodyReader<T>): Promise<T> {
    const { access, method } = request;
    let response: IncomingMessage | undefined;
    try {
      const endpoint = await unlessAborted(this.#endpoint(access), request.signal);
      return await withDeadline(request.deadlineMs ?? DEFAULT_DEADLINE_MS, request.signal, async (signal, restart) => {
        response = await this.#send(request, endpoint, signal);
        const status = response.statusCode ?? 0;
        this.#observe(method, String(status));
        if (status >= 200 && status < 300) return read(response, restart);
        const body = parseStatus(await readText(response, access));
        throw new ApiError(access, status, body, Number(response.headers['retry-after']));
      });
    } catch (cause) {
      if (request.signal?.aborted) throw cause;
      const isCutOff = cause instanceof DeadlineError || cause === response?.errored;
      const error = isCutOff ? new ConnectionError(access, cause) : cause;
      if (isTransient(error)) this.#retireConnections();
      if (!(error instanceof ConnectionError)) throw error;
      if (!response) this.#observe(method, 'error');
      this.credentials.refresh();
      throw error;
    }
  }

  #endpoint(access: Access): Promise<Endpoint> {
    return this.credentials.endpoint().catch((error: unknown) => {
      throw error instanceof UserError ? new CredentialsError(access, error) : error;
    });
  }

  #send(request: Request, { server, options }: Endpoint, signal: AbortSignal): Promise<IncomingMessage> {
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
    const [scheme, pool] = url.protocol === 'http:' ? [http, this.#agents.http] : [https, this.#agents.https];
    const agent = request.newConnection ? false : pool;

    request.beforeSend?.();
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      try {
        scheme
          .request(url, { agent, ...options, method: request.method, headers, signal }, resolve)
          .on('error', (error) => reject(new ConnectionError(request.access, error)))
          .end(payload);
      } catch (error) {
        // Node refuses at once a key that is no PEM, or a token with a line break.
        reject(new CredentialsError(request.access, error));
      }
    });
  }

  /** The other connections likely share the fault, or lead to the same server. Each would cost a deadline to find out. */
  #retireConnections(): void {
    for (const agent of Object.values(this.#agents)) {
      // Those in use close when their request ends.
      agent.maxFreeSockets = 0;
      for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
    }
    this.#agents = newAgents();
  }
}

function newAgents(): { http: http.Agent; https: https.Agent } {
  return { http: new http.Agent(AGENT_OPTIONS), https: new https.Agent(AGENT_OPTIONS) };
}
