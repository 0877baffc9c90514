// What kubectl gives a kubeconfig's exec plugin, and the library does not.
import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { UserError } from '../../lib/errors.ts';
import type { ClusterFields, ExecFields } from './kubeconfig-fields.ts';

const CONFIG_EXTENSION = 'client.authentication.k8s.io/exec';

/** A command with a slash is relative to the kubeconfig's folder, and KUBERNETES_EXEC_INFO describes the call. */
export function execAsKubectl(exec: ExecFields, folder: string, cluster: () => ClusterFields): ExecFields {
  const { apiVersion, command, args, env, provideClusterInfo } = exec;
  if (typeof command !== 'string' || command === '') throw new UserError('its exec plugin has no command');
  if (![args ?? [], env ?? []].every(Array.isArray))
    throw new UserError("its exec plugin's args and env must be lists");
  const spec = { ...(provideClusterInfo && { cluster: clusterInfo(cluster()) }), interactive: false };
  const info = { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }) };
  return {
    command: command.includes('/') ? resolve(folder, command) : command,
    args: (args ?? []).map(String),
    env: [...(env ?? []).filter(Boolean).map(({ name, value }) => ({ name, value: String(value ?? '') })), info],
  };
}

/** The library leaves a plugin's standard input open, so one that reads it would never end. It has no option for this. */
export function closePluginInput(config: KubeConfig): void {
  const execFn = (command: string, args: string[], options: SpawnOptions): ChildProcess =>
    spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  for (const authenticator of (config as unknown as { authenticators: object[] }).authenticators) {
    if ('execFn' in authenticator) authenticator.execFn = execFn;
  }
}

function clusterInfo(cluster: ClusterFields): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': cluster['certificate-authority-data'],
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === CONFIG_EXTENSION)?.extension ?? null,
  };
}
