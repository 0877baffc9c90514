// Finds and reads the kubeconfig as kubectl does. The library's own loader rejects a file for an entry that is not in
// use, throws where two files define one name, and ends by guessing http://localhost:8080.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { withPort } from '../../lib/addresses.ts';
import { messageOf, UserError } from '../../lib/errors.ts';
import { rereadLimitedFile } from '../../lib/read-file.ts';
import { faultOf } from '../../lib/schema.ts';
import { decodeText, quote } from '../../lib/text.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { KubeContext } from './context.ts';
import { contextFields } from './kubeconfig-fields.ts';

/** Room for a thousand clusters with their certificates. */
const MAX_KIB = 8 * 1024;
const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeconfigChoice {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

export class NoClusterError extends UserError {}

/** A whole file, or one of its clusters, users or contexts. */
interface Section {
  /** Relative paths start here. */
  readonly folder: string;
  readonly content: Readonly<Record<string, unknown>>;
}

export function loadKubeconfig(choice: KubeconfigChoice, env: NodeJS.ProcessEnv = process.env): KubeContext {
  const files = locate(choice, env);
  const name = choice.context ?? nameOf(files.map(({ content }) => content['current-context']).find(nameOf));
  const contexts = entriesOf(files, 'context');
  const context = contexts.get(name)?.content;
  if (name === '' || !context) {
    const known = [...contexts.keys()].map(quote).join(', ') || 'none';
    const fault = name === '' ? 'no current context' : `no context ${quote(name)}`;
    throw new UserError(`The kubeconfig has ${fault}. Give --context one of its contexts: ${known}.`);
  }
  const cluster = entriesOf(files, 'cluster').get(nameOf(context.cluster));
  const user = entriesOf(files, 'user').get(nameOf(context.user));
  try {
    const { data, error } = contextFields.safeParse({ cluster: cluster?.content ?? {}, user: user?.content ?? {} });
    if (error) throw new UserError(faultOf(error));
    return new KubeContext(name, data, { cluster: cluster?.folder ?? '', user: user?.folder ?? '' });
  } catch (error) {
    throw new UserError(`The kubeconfig's context ${quote(name)} cannot be used: ${messageOf(error)}.`);
  }
}

/** What is wrong with the kubeconfig, to be listed with the other faults of the configuration. */
export function kubeconfigFaults(choice: KubeconfigChoice): string[] {
  try {
    loadKubeconfig(choice);
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}

function locate({ kubeconfig }: KubeconfigChoice, env: NodeJS.ProcessEnv): Section[] {
  if (kubeconfig !== undefined) return [readFile(kubeconfig, '--kubeconfig')];
  if (env.KUBECONFIG) {
    const paths = env.KUBECONFIG.split(delimiter).filter((path) => existsSync(path));
    if (paths.length === 0) throw new UserError(`KUBECONFIG ${quote(env.KUBECONFIG)} names no file that exists.`);
    return paths.map((path) => readFile(path, 'KUBECONFIG'));
  }
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (host && port) return [inCluster(`https://${withPort(host, Number(port))}`)];
  const usual = join(env.HOME ?? homedir(), '.kube', 'config');
  if (existsSync(usual)) return [readFile(usual, 'kubeconfig')];
  throw new NoClusterError('No cluster is configured. Give --kubeconfig, set KUBECONFIG, or run in a pod.');
}

function inCluster(server: string): Section {
  const name = 'inClusterContext';
  const content = {
    clusters: [{ name, cluster: { server, 'certificate-authority': 'ca.crt' } }],
    users: [{ name, user: { tokenFile: join(SERVICE_ACCOUNT, 'token') } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  return { folder: SERVICE_ACCOUNT, content };
}

/** As in kubectl, only the first document counts. */
function readFile(path: string, source: string): Section {
  try {
    const text = decodeText(rereadLimitedFile(resolve(path), MAX_KIB));
    const documents = parseYaml(text, { uniqueKeys: false });
    return { folder: dirname(resolve(path)), content: documents.map(({ data }) => data).find(isObject) ?? {} };
  } catch (error) {
    throw new UserError(`${source} ${quote(path)} cannot be used: ${messageOf(error)}.`);
  }
}

/** The first to define a name wins. Nothing is validated here, since most entries are not in use. */
function entriesOf(files: Section[], kind: 'cluster' | 'user' | 'context'): Map<string, Section> {
  const entries = new Map<string, Section>();
  for (const { folder, content } of files) {
    for (const item of [content[`${kind}s`]].flat().filter(isObject)) {
      const name = nameOf(item.name);
      if (name !== '' && !entries.has(name)) entries.set(name, { folder, content: { ...(item[kind] as object) } });
    }
  }
  return entries;
}

function nameOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
