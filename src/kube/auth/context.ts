import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { codeOf, messageOf, UserError } from '../../lib/errors.ts';
import { rereadLimitedFile } from '../../lib/read-file.ts';
import { decodeText, quote } from '../../lib/text.ts';
import { type ExecStatus, execPlugin } from './exec-plugin.ts';
import type { ContextFields } from './kubeconfig-fields.ts';

/** Of a token, a certificate, a key or a bundle of CAs. */
const MAX_FILE_KIB = 1024;
const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/** Gives a credential as it is now, or undefined where the kubeconfig has none. */
type Read = () => Buffer | undefined;

/**
 * One context of a kubeconfig: a cluster and a user. The library runs auth providers and speaks to proxies. This adds
 * what kubectl does and the library does not, and reads the files for each request, so that they can be rotated.
 */
export class KubeContext extends KubeConfig {
  readonly fields: ContextFields;
  readonly server: string;
  readonly #read: Readonly<Record<'ca' | 'cert' | 'key' | 'token', Read>>;
  readonly #impersonation: OutgoingHttpHeaders;
  readonly #plugin: (() => Promise<ExecStatus>) | undefined;
  #token: string | undefined;

  /** Relative paths start in `folders`. Errors complete the sentence "The context cannot be used: ...". */
  constructor(name: string, fields: ContextFields, folders: Record<keyof ContextFields, string>) {
    super();
    const { cluster, user } = fields;
    this.fields = fields;
    this.server = serverOf(cluster);
    this.#read = {
      ca: fileOrData(folders.cluster, cluster['certificate-authority'], cluster['certificate-authority-data']),
      cert: fileOrData(folders.user, user['client-certificate'], user['client-certificate-data']),
      key: fileOrData(folders.user, user['client-key'], user['client-key-data']),
      token: fileOrData(folders.user, user.tokenFile),
    };
    this.#impersonation = impersonationOf(user);
    this.#token = user.token?.trim();
    // As in kubectl, a token leaves a plugin or a provider unused.
    const { exec, 'auth-provider': authProvider } = user.token || user.tokenFile ? {} : user;
    this.#plugin = exec && execPlugin(exec, folders.user, () => this.#clusterInfo());

    const { 'insecure-skip-tls-verify': skipTLSVerify, 'tls-server-name': tlsServerName } = cluster;
    this.loadFromOptions({
      clusters: [{ name, server: this.server, skipTLSVerify, tlsServerName, proxyUrl: cluster['proxy-url'] }],
      users: [{ name, username: user.username, password: user.password, authProvider }],
      contexts: [{ name, cluster: name, user: name }],
      currentContext: name,
    });
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    const fromPlugin = await this.#plugin?.();
    const token = fromPlugin?.token ?? this.#currentToken();
    Object.assign(options, {
      ca: this.#read.ca(),
      cert: fromPlugin?.clientCertificateData ?? this.#read.cert(),
      key: fromPlugin?.clientKeyData ?? this.#read.key(),
      headers: { ...this.#impersonation, ...(token && { Authorization: `Bearer ${token}` }) },
      // Go trusts any certificate that it is given as a CA. Without this option, Node trusts only a root.
      allowPartialTrustChain: true,
    });
    await super.applyToHTTPSOptions(options).catch((error: unknown) => {
      // A provider's own message may quote a token.
      const fault = this.fields.user['auth-provider']
        ? 'auth-provider gave no token. Run kubectl once'
        : `proxy-url cannot be used: ${messageOf(error)}`;
      throw new UserError(`the kubeconfig's ${fault}`);
    });
  }

  /** While the token file is missing or empty, the last token is used. */
  #currentToken(): string | undefined {
    try {
      this.#token = decodeText(this.#read.token() ?? Buffer.of()).trim() || this.#token;
    } catch (error) {
      if (!this.#token) throw error;
    }
    const { tokenFile } = this.fields.user;
    if (tokenFile && !this.#token) throw new UserError(`the token file ${quote(tokenFile)} is empty`);
    return this.#token;
  }

  /** What a plugin with `provideClusterInfo` is told. */
  #clusterInfo(): object {
    const { extensions, 'certificate-authority': _, ...cluster } = this.fields.cluster;
    return {
      ...cluster,
      'certificate-authority-data': this.#read.ca()?.toString('base64'),
      config: extensions?.find(({ name }) => name === EXEC_EXTENSION)?.extension ?? null,
    };
  }
}

function fileOrData(folder: string, file: string | undefined, base64?: string): Read {
  if (!file) return () => (base64 ? Buffer.from(base64, 'base64') : undefined);
  const path = resolve(folder, file);
  const read = (): Buffer => {
    try {
      return rereadLimitedFile(path, MAX_FILE_KIB);
    } catch (cause) {
      throw new UserError(`${quote(path)} cannot be read: ${messageOf(cause)}`, { cause });
    }
  };
  try {
    read();
  } catch (error) {
    // A file past a limit is refused now. One that is missing may yet appear, so requests report that.
    if (!codeOf((error as Error).cause)) throw error;
  }
  return read;
}

function serverOf(cluster: ContextFields['cluster']): string {
  const server = (cluster.server ?? '').trim().replace(/\/+$/, '');
  if (!/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new UserError('it needs a cluster whose server is an https:// URL');
  }
  if (server.startsWith('http://') && !cluster['insecure-skip-tls-verify']) {
    throw new UserError(
      'it would send credentials in plain HTTP. Use https://, or allow it with "insecure-skip-tls-verify: true"',
    );
  }
  return server;
}

function impersonationOf(user: ContextFields['user']): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  const add = (name: string, values: readonly (string | undefined)[] = []): void => {
    // Node sends a header as Latin-1, and the server reads it as UTF-8.
    const encoded = values.flatMap((value) => (value ? Buffer.from(value).toString('latin1') : []));
    if (encoded.length === 0) return;
    if (!user.as) throw new UserError('as-groups, as-uid and as-user-extra need a user in "as"');
    headers[`Impersonate-${name}`] = encoded;
  };
  add('User', [user.as]);
  add('Uid', [user['as-uid']]);
  add('Group', user['as-groups']);
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {}))
    add(`Extra-${encodeURIComponent(key)}`, values);
  return headers;
}
