import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import type { KubeContext } from './context.ts';
import { type KubeconfigChoice, loadKubeconfig } from './kubeconfig.ts';

export interface Endpoint {
  readonly server: string;
  readonly options: RequestOptions & { headers: OutgoingHttpHeaders };
}

/** Turns the kubeconfig into the address, TLS options and headers of a request, and follows changes to the file. */
export class Credentials {
  readonly #choice: KubeconfigChoice;
  #config: KubeContext;

  constructor(choice: KubeconfigChoice) {
    this.#config = loadKubeconfig(choice);
    // Pinned, or "kubectl config use-context" would send one cluster's records to another.
    this.#choice = { kubeconfig: choice.kubeconfig, context: this.#config.getCurrentContext() };
  }

  get config(): KubeContext {
    return this.#config;
  }

  /** Throws a UserError where a file or a plugin fails. */
  async endpoint(): Promise<Endpoint> {
    const config = this.#config;
    const options: Endpoint['options'] = { headers: {} };
    await config.applyToHTTPSOptions(options);
    // The library's agent opens a connection for each request, so it is kept only where it speaks to a proxy.
    if (!config.fields.cluster['proxy-url']) delete options.agent;
    return { server: config.server, options };
  }

  /** Drops what a plugin gave to `refused`: only once, however many requests were refused with it. */
  renew(refused: KubeContext): void {
    if (refused === this.#config) this.#config = this.#reread();
  }

  /** For a connection that failed, perhaps over a certificate. A plugin's token is kept unless the file has changed. */
  refresh(): void {
    const config = this.#reread();
    if (!isDeepStrictEqual(config.fields, this.#config.fields)) this.#config = config;
  }

  #reread(): KubeContext {
    try {
      const config = loadKubeconfig(this.#choice);
      return config.server === this.#config.server ? config : this.#config;
    } catch {
      return this.#config; // The file may be half written. The old one is used until the next failure.
    }
  }
}
