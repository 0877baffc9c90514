import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf, UserError } from '../../lib/errors.ts';
import { rereadLimitedFile } from '../../lib/read-file.ts';
import { decodeText, quote } from '../../lib/text.ts';
import { now } from '../../lib/time.ts';
import { closePluginInput, execAsKubectl } from './exec-plugin.ts';
import type { ClusterFields, Entry, UserFields } from './kubeconfig-fields.ts';

/** Of a token, a certificate, a key or a bundle of CAs. */
const MAX_FILE_KIB = 1024;
/** As in client-go. */
const KEEP_TOKEN_MS = 60_000;

type FileRole = 'ca' | 'cert' | 'key' | 'token';

/**
 * One context of a kubeconfig. The library runs plugins and providers, and speaks to proxies. This adds what kubectl
 * does and the library does not, and reads the files that the context names, since the library sets no limit on them.
 */
export class Login extends KubeConfig {
  /** Equal for two logins from the same settings. It holds credentials. */
  readonly settings: string;
  readonly #paths: Readonly<Record<FileRole, string | undefined>>;
  readonly #impersonation: OutgoingHttpHeaders;
  readonly #fixedToken: string | undefined;
  #token: { value: string; until: number } | undefined;

  /** Its errors complete the sentence "The context cannot be used: ...". */
  constructor(name: string, cluster: Entry<ClusterFields>, user: Entry<UserFields>) {
    super();
    this.settings = JSON.stringify([cluster, user]);
    const { fields } = user;
    const tokenFile = fields.tokenFile || fields['token-file'] || fields['auth-provider']?.config?.tokenFile;
    this.#paths = {
      ca: pathIn(cluster, cluster.fields['certificate-authority']),
      cert: pathIn(user, fields['client-certificate']),
      key: pathIn(user, fields['client-key']),
      token: pathIn(user, tokenFile),
    };
    this.#impersonation = impersonationOf(fields);
    this.#fixedToken = fields.token ? String(fields.token).trim() : undefined;
    const target = {
      name,
      ...serverOf(cluster.fields),
      caData: this.#paths.ca ? undefined : cluster.fields['certificate-authority-data'],
      tlsServerName: cluster.fields['tls-server-name'],
      proxyUrl: cluster.fields['proxy-url'],
    };
    const clusterInfo = (): ClusterFields => ({
      ...cluster.fields,
      server: target.server,
      'insecure-skip-tls-verify': target.skipTLSVerify,
      'certificate-authority-data': this.#read('ca')?.toString('base64') ?? target.caData,
    });
    // As in kubectl, a token leaves the plugin unused.
    const plugins = !(tokenFile || fields.token) && {
      exec: fields.exec && execAsKubectl(fields.exec, user.folder, clusterInfo),
      authProvider: fields['auth-provider'],
    };
    const self = {
      name,
      certData: this.#paths.cert ? undefined : fields['client-certificate-data'],
      keyData: this.#paths.key ? undefined : fields['client-key-data'],
      username: fields.username,
      password: fields.password,
      ...plugins,
    };
    const contexts = [{ name, cluster: name, user: name }];
    this.loadFromOptions({ clusters: [target], users: [self], contexts, currentContext: name });
    closePluginInput(this);
    this.#refuseFilesPastLimits();
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    const [ca, cert, key] = [this.#read('ca'), this.#read('cert'), this.#read('key')];
    const token = this.#currentToken();
    const headers = { ...this.#impersonation, ...(token && { Authorization: `Bearer ${token}` }) };
    // Go trusts any certificate that it is given as a CA. Without this option, Node trusts only a root.
    Object.assign(options, { ca, cert, key, headers, allowPartialTrustChain: true });
    await super.applyToHTTPSOptions(options);
  }

  #currentToken(): string | undefined {
    if (this.#paths.token === undefined) return this.#fixedToken;
    if (this.#token && now() < this.#token.until) return this.#token.value;
    try {
      const value = decodeText(this.#read('token') ?? Buffer.of()).trim();
      if (value === '') throw new Error(`the token file ${quote(this.#paths.token)} is empty`);
      this.#token = { value, until: now() + KEEP_TOKEN_MS };
      return value;
    } catch (error) {
      const fallback = this.#token?.value ?? this.#fixedToken;
      if (fallback === undefined) throw error;
      return fallback;
    }
  }

  #read(role: FileRole): Buffer | undefined {
    const path = this.#paths[role];
    if (path === undefined) return undefined;
    try {
      return rereadLimitedFile(path, MAX_FILE_KIB);
    } catch (cause) {
      throw new Error(`${quote(path)} cannot be read: ${messageOf(cause)}`, { cause });
    }
  }

  /** A file that is missing may yet appear, so requests report that. */
  #refuseFilesPastLimits(): void {
    for (const role of Object.keys(this.#paths) as FileRole[]) {
      try {
        this.#read(role);
      } catch (error) {
        if ((error as Error).cause instanceof UserError) throw error;
      }
    }
  }
}

function pathIn({ folder }: Entry<unknown>, path: string | undefined): string | undefined {
  return path ? resolve(folder, String(path)) : undefined;
}

function serverOf(cluster: ClusterFields): { server: string; skipTLSVerify: boolean } {
  const server = String(cluster.server ?? '')
    .trim()
    .replace(/\/+$/, '');
  // kubectl reads YAML 1.1, where yes and on are true.
  const skipTLSVerify = /^(true|yes|y|on)$/i.test(String(cluster['insecure-skip-tls-verify']));
  if (!/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new UserError('it needs a cluster whose server is an https:// URL');
  }
  if (server.startsWith('http://') && !skipTLSVerify) {
    throw new UserError(
      'it would send credentials in plain HTTP. Use https://, or allow it with "insecure-skip-tls-verify: true"',
    );
  }
  return { server, skipTLSVerify };
}

function impersonationOf(user: UserFields): OutgoingHttpHeaders {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  const headers = [
    ['User', user.as] as const,
    ['Uid', user['as-uid']] as const,
    ['Group', user['as-groups']] as const,
    ...extra.map(([key, values]) => [`Extra-${encodeURIComponent(key)}`, values] as const),
  ]
    // Node sends a header as Latin-1, and the server reads it as UTF-8.
    .map(([name, values]) => [`Impersonate-${name}`, [values || []].flat().map(utf8AsLatin1)] as const)
    .filter(([, values]) => values.length > 0);
  if (headers.length > 0 && !user.as) throw new UserError('as-groups, as-uid and as-user-extra need a user in "as"');
  return Object.fromEntries(headers);
}

function utf8AsLatin1(value: unknown): string {
  return Buffer.from(String(value)).toString('latin1');
}
