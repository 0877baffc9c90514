// The Node version and flags of the image, read from the Dockerfile, so that measurements are of what we ship.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../paths.ts';
import { fromCondaForge } from './installers.ts';

const dockerfile = () => readFileSync(join(ROOT, 'Dockerfile'), 'utf8');

export function imageEnv() {
  return Object.fromEntries([...dockerfile().matchAll(/^ENV (\w+)="(.*)"/gm)].map(([, name, value]) => [name, value]));
}

export function imageRuntime() {
  const [, major] = /^FROM node:(\d+)/m.exec(dockerfile());
  const [, entrypoint] = /^ENTRYPOINT (.*)/m.exec(dockerfile());
  const flags: string[] = JSON.parse(entrypoint).slice(1, -1);
  return { node: nodeOfVersion(major), flags, env: imageEnv() };
}

function nodeOfVersion(major: string) {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  return join(fromCondaForge(`nodejs=${major}`).fetch(), 'node');
}
