// Renders the Helm chart with real Helm, and reads what comes out.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { bareEnv } from './controller.ts';
import { ROOT } from './paths.ts';
import { runProcess, scratch } from './process.ts';
import { toolPath } from './tools.ts';

export const CHART = join(ROOT, 'deploy/chart');
export const MANIFESTS = join(ROOT, 'deploy/manifests/tunnel-dns-controller.yaml');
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

const template = (values: object) => helm(['template', RELEASE, CHART, '--kube-version=1.34.0'], values);

function objectsIn(text: string) {
  const objects = parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
  const find = (kind: string) => objects.find((object) => object.kind === kind);
  const file = (key: string): string => objects.find((object) => object.data?.[key])?.data[key];
  return { objects, find, file, pod: find('Deployment').spec.template };
}

export const renderChart = async (values: object = {}) => objectsIn(await template(values));

/** The plain manifests as committed. This needs no Helm. */
export const readManifests = () => objectsIn(readFileSync(MANIFESTS, 'utf8'));

/** The text of the plain manifests: the chart with its defaults, without Helm's comments and label. */
export async function renderManifests() {
  const lines = (await template({})).split('\n').map((line) => line.trimEnd());
  const kept = lines.filter((line) => !/^# Source: |app\.kubernetes\.io\/managed-by: Helm$/.test(line));
  const text = kept.join('\n').replace(/\n+---/g, '\n---');
  return `# Rendered from deploy/chart by \`npm run manifests\`. Do not edit.\n${text.trimEnd()}\n`;
}
