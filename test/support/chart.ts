// Renders the Helm chart with real Helm, and reads what comes out.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { bareEnv } from './controller.ts';
import { RELEASED, ROOT } from './paths.ts';
import { runProcess, scratch } from './process.ts';
import { toolPath } from './tools/tools.ts';

export const CHART = join(ROOT, 'deploy/chart');
export const MANIFESTS = join(ROOT, 'deploy/manifests/tunnel-dns-controller.yaml');
export const HOST_RESOLVER_MANIFESTS = join(ROOT, 'deploy/manifests/host-resolver/host-resolver.yaml');
export const AGENT_MANIFESTS = join(ROOT, 'deploy/manifests/agent/agent.yaml');
export const RELEASED_CHART = join(RELEASED, 'chart');
export const RELEASED_HOST_RESOLVER_CHART = join(RELEASED, 'chart-with-host-resolver');
export const RELEASE = 'tunnel-dns-controller';

/** Runs Helm with these values. It reaches no cluster unless `args` name a kubeconfig. */
export async function helm(args: string[], values?: object) {
  const { status, stdout, stderr } = await runProcess(toolPath('helm'), [...args, ...(values ? ['--values=-'] : [])], {
    env: bareEnv({ HOME: scratch() }),
    input: JSON.stringify(values),
  });
  if (status !== 0) throw new Error(`helm ${args[0]} failed:\n${stderr}${stdout}`);
  return stdout;
}

const template = (values: object, ...flags: string[]) =>
  helm(['template', RELEASE, CHART, '--kube-version=1.34.0', ...flags], values);

export function objectsIn(text: string) {
  const objects = parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
  const find = (kind: string, name?: string) =>
    objects.find((object) => object.kind === kind && (name === undefined || object.metadata.name === name));
  const file = (key: string): string => objects.find((object) => object.data?.[key])?.data[key];
  const podOf = (suffix: string) =>
    objects.find(({ kind, metadata }) => kind === 'DaemonSet' && metadata.name.endsWith(suffix))?.spec.template;
  const [hostPod, writerPod] = [podOf('-host-resolver'), podOf('-host-writer')];
  return { objects, find, file, hostPod, writerPod, pod: find('Deployment')?.spec.template ?? writerPod };
}

export const renderChart = async (values: object = {}, ...flags: string[]) =>
  objectsIn(await template(values, ...flags));

/** The plain manifests as committed. These need no Helm. */
export const readManifests = () => objectsIn(readFileSync(MANIFESTS, 'utf8'));
export const readHostResolverManifests = () => objectsIn(readFileSync(HOST_RESOLVER_MANIFESTS, 'utf8'));

/** The text of the plain manifests. */
export const renderManifests = async (values: object = {}) => withoutHelm(await template(values));

/** The text of what `hostResolver.enabled` adds to them. */
export async function renderHostResolverManifests(values: object = {}) {
  const enabled = ['--set=hostResolver.enabled=true', '--show-only=templates/host-resolver/*.yaml'];
  return withoutHelm(await template(values, ...enabled));
}

/** The text of what `apiserver.wiring` adds to both. */
export async function renderAgentManifests() {
  const templates = ['rbac', 'daemon-set'].map((name) => `--show-only=templates/agent/${name}.yaml`);
  return withoutHelm(await template({ apiserver: { wiring: 'auto' } }, ...templates));
}

function withoutHelm(rendered: string) {
  const lines = rendered.split('\n').map((line) => line.trimEnd());
  const kept = lines.filter((line) => !/^# Source: |app\.kubernetes\.io\/managed-by: Helm$/.test(line));
  const text = kept.join('\n').replace(/\n+---/g, '\n---');
  return `# Rendered from deploy/chart by \`npm run manifests\`. Do not edit.\n${text.trimEnd()}\n`;
}

/** Whether a Service's selector, or the `matchLabels` of another, picks these labels. */
export const selects = (selector: object, labels: object) =>
  Object.entries(selector).every(([key, value]) => labels[key] === value);
