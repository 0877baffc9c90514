import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { codeOf } from '../../lib/errors.ts';
import { now } from '../../lib/time.ts';
import { type KubeconfigChoice, loadKubeconfig } from './kubeconfig.ts';
import type { Login } from './login.ts';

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
  #config: Login;
  #shared: { endpoint: Promise<Endpoint>; until: number } | undefined;

  constructor(choice: KubeconfigChoice) {
    this.#config = loadKubeconfig(choice);
    // Pinned, or "kubectl config use-context" would send one cluster's records to another.
    this.#choice = { kubeconfig: choice.kubeconfig, context: this.#config.getCurrentContext() };
  }

  get config(): Login {
    return this.#config;
  }

  /** Resolved again for each request, or a rotated CA file would be missed. Only an exec plugin's run is shared. */
  endpoint(): Promise<Endpoint> {
    if (!this.#config.getCurrentUser()?.exec) return resolveEndpoint(this.#config);
    if (this.#shared && now() < this.#shared.until) return this.#shared.endpoint;
    const shared = { endpoint: resolveEndpoint(this.#config), until: now() + AWAIT_PLUGIN_MS };
    void shared.endpoint.then(
      () => {
        shared.until = now() + REUSE_PLUGIN_MS;
      },
      () => {
        shared.until = 0;
        // The library would keep a reply that has no status, and fail on it for ever.
        this.discard();
      },
    );
    this.#shared = shared;
    return shared.endpoint;
  }

  /** For a token that was refused: a token from a file is kept for 60 s, longer than a Lease lasts. */
  discard(): void {
    this.#adopt(this.#reread());
  }

  /** For a connection that failed, perhaps over a certificate. Tokens are kept unless the kubeconfig has changed. */
  refresh(): void {
    const config = this.#reread();
    if (config?.settings !== this.#config.settings) this.#adopt(config);
  }

  #reread(): Login | undefined {
    try {
      return loadKubeconfig(this.#choice);
    } catch {
      return undefined; // The file may be half written. The old one is used until the next failure.
    }
  }

  #adopt(config: Login | undefined): void {
    if (!config || config.getCurrentCluster()?.server !== this.#config.getCurrentCluster()?.server) return;
    this.#config = config;
    this.#shared = undefined;
  }
}

async function resolveEndpoint(config: Login): Promise<Endpoint> {
  const cluster = config.getCurrentCluster();
  const options: Endpoint['options'] = { headers: {} };
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    // The parser's own message quotes the plugin's output, which may be a token.
    if (error instanceof SyntaxError) throw new Error("the kubeconfig's exec plugin printed no JSON");
    const isFromPlugin = error instanceof TypeError && !codeOf(error) && Boolean(config.getCurrentUser()?.exec);
    throw isFromPlugin ? new Error("the kubeconfig's exec plugin printed no ExecCredential with a status") : error;
  }
  // The library's agent opens a connection for each request, so it is kept only where it speaks to a proxy.
  if (!cluster?.proxyUrl) delete options.agent;
  return { server: cluster?.server ?? '', options };
}
