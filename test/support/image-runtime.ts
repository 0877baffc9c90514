// The Node version and flags of the image, read from the Dockerfile, so that measurements are of what we ship.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.ts';
import { installPackage, prefixOf } from './tools.ts';

const dockerfile = () => readFileSync(join(ROOT, 'Dockerfile'), 'utf8');

export function imageEnv() {
  return Object.fromEntries([...dockerfile().matchAll(/^ENV (\w+)="(.*)"/gm)].map(([, name, value]) => [name, value]));
}

export function imageRuntime() {
  const [, major] = /^FROM node:(\d+)/m.exec(dockerfile());
  return { node: nodeOfVersion(major), env: imageEnv() };
}

function nodeOfVersion(major: string) {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  const spec = `nodejs=${major}`;
  const installed = join(prefixOf(spec), 'bin/node');
  if (existsSync(installed) || installPackage(spec)) return installed;
  throw new Error(`This needs the image's Node ${major}. Run it with that, or install micromamba, mamba or conda.`);
}
