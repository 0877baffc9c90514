// The parts of a kubeconfig that we read, under the names that they have in the file.

/** A cluster or a user, and the folder of its file, where relative paths start. */
export interface Entry<Fields> {
  readonly folder: string;
  readonly fields: Fields;
}

export interface ClusterFields {
  readonly server?: string;
  readonly 'certificate-authority'?: string;
  readonly 'certificate-authority-data'?: string;
  readonly 'insecure-skip-tls-verify'?: boolean | string;
  readonly 'tls-server-name'?: string;
  readonly 'proxy-url'?: string;
  readonly extensions?: readonly { name?: string; extension?: unknown }[];
}

export interface UserFields {
  readonly token?: string;
  readonly tokenFile?: string;
  /** The library's spelling. */
  readonly 'token-file'?: string;
  readonly 'client-certificate'?: string;
  readonly 'client-certificate-data'?: string;
  readonly 'client-key'?: string;
  readonly 'client-key-data'?: string;
  readonly username?: string;
  readonly password?: string;
  readonly exec?: ExecFields;
  readonly 'auth-provider'?: { readonly config?: { readonly tokenFile?: string } };
  readonly as?: string;
  readonly 'as-uid'?: string;
  readonly 'as-groups'?: readonly string[];
  readonly 'as-user-extra'?: Readonly<Record<string, readonly string[]>>;
}

export interface ExecFields {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly provideClusterInfo?: boolean;
}
