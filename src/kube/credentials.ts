import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { now } from '../lib/time.ts';
import { type KubeconfigChoice, loadKubeconfig } from './kubeconfig.ts';

export interface Endpoint {
  readonly server: string;
  readonly options: RequestOptions & { headers: OutgoingHttpHeaders };
}

/** The library would run a plugin whose token has no expiry for every request. */
const REUSE_PLUGIN_MS = 30_000;
/** A plugin may wait for a person to sign in, and so outlast the deadlines of many requests. */
const AWAIT_PLUGIN_MS = 120_000;

/** Turns the kubeconfig into the address, TLS options and headers of a request. */
export class Credentials {
  readonly #choice: KubeconfigChoice;
  #config: KubeConfig;
  #shared: { endpoint: Promise<Endpoint>; until: number } | undefined;

  constructor(choice: KubeconfigChoice) {
    this.#config = loadKubeconfig(choice);
    // Pinned, or "kubectl config use-context" would send one cluster's records to another.
    this.#choice = { kubeconfig: choice.kubeconfig, context: this.#config.getCurrentContext() };
  }

  get config(): KubeConfig {
    return this.#config;
  }

  /** Resolved again for each request, or a rotated CA file would be missed. Only an exec plugin's run is shared. */
  endpoint(): Promise<Endpoint> {
    if (!this.#config.getCurrentUser()?.exec) return resolveEndpoint(this.#config);
    if (this.#shared && now() < this.#shared.until) return this.#shared.endpoint;
    const shared = { endpoint: resolveEndpoint(this.#config), until: now() + AWAIT_PLUGIN_MS };
    const keepFor = (ms: number) => (): void => {
      shared.until = now() + ms;
    };
    void shared.endpoint.then(keepFor(REUSE_PLUGIN_MS), keepFor(0));
    this.#shared = shared;
    return shared.endpoint;
  }

  /** For a token that was refused: the library keeps a token file for 60 s, longer than a Lease lasts. */
  discard(): void {
    this.#adopt(this.#reread());
  }

  /** For a connection that failed, perhaps over a certificate. Tokens are kept unless the kubeconfig has changed. */
  refresh(): void {
    const config = this.#reread();
    if (config?.exportConfig() !== this.#config.exportConfig()) this.#adopt(config);
  }

  #reread(): KubeConfig | undefined {
    try {
      return loadKubeconfig(this.#choice);
    } catch {
      return undefined; // The file may be half written. The old one is used until the next failure.
    }
  }

  #adopt(config: KubeConfig | undefined): void {
    if (!config || config.getCurrentCluster()?.server !== this.#config.getCurrentCluster()?.server) return;
    this.#config = config;
    this.#shared = undefined;
  }
}

async function resolveEndpoint(config: KubeConfig): Promise<Endpoint> {
  const cluster = config.getCurrentCluster();
  const options: Endpoint['options'] = { headers: {} };
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    // The parser's own message quotes the plugin's output, which may be a token.
    throw error instanceof SyntaxError ? new Error("the kubeconfig's exec plugin printed no JSON") : error;
  }
  // A token file may end in a line break, which no header can hold.
  const { Authorization: authorization } = options.headers;
  if (typeof authorization === 'string') options.headers.Authorization = authorization.trim();
  // The library's agent opens a connection for each request, so it is kept only where it speaks to a proxy.
  if (!cluster?.proxyUrl) delete options.agent;
  return { server: (cluster?.server ?? '').replace(/\/+$/, ''), options };
}
