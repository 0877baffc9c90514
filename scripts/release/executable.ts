// The single executable: a copy of the running Node with the bundle inside.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inject } from 'postject';

/** From Node's documentation of single executable applications. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

/** In the words of Kubernetes and of container images. */
export const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

/** Why this Node cannot become an executable for other hosts, if it cannot. */
export function whyNotEmbeddable() {
  if (process.platform !== 'linux') return 'the executable is built on Linux only';
  const isShared = Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith('node_shared') && String(value) === 'true',
  );
  if (isShared) return 'this Node needs shared libraries that other hosts lack. Use a build from nodejs.org';
  return licensePath() ? undefined : 'this Node has no LICENSE file to ship. Use a build from nodejs.org';
}

/** The executable goes to control-plane hosts, so it gets the Node that the image has, and not one past its end of life. */
export function whyNotTheImagesNode() {
  const [, major] = /^FROM node:(\d+)/m.exec(readFileSync('Dockerfile', 'utf8'));
  if (process.versions.node.startsWith(`${major}.`)) return undefined;
  return `this Node, ${process.version}, would become the executable. Use Node ${major}, as the image does`;
}

export const nodePackage = () => ({
  name: 'node',
  version: process.versions.node,
  license: 'MIT',
  text: readFileSync(licensePath(), 'utf8'),
});

export async function buildExecutable(program: string, target: string, work: string) {
  // Relative paths, since the name of the script goes into the executable.
  copyFileSync(program, join(work, 'main.js'));
  const config = { main: 'main.js', output: 'sea.blob', disableExperimentalSEAWarning: true };
  writeFileSync(join(work, 'sea.json'), JSON.stringify(config));
  execFileSync(process.execPath, ['--experimental-sea-config', 'sea.json'], { cwd: work, stdio: 'pipe' });
  copyFileSync(process.execPath, target);
  chmodSync(target, 0o755);
  await inject(target, 'NODE_SEA_BLOB', readFileSync(join(work, 'sea.blob')), { sentinelFuse: FUSE });
}

function licensePath() {
  const prefix = join(dirname(process.execPath), '..');
  return ['LICENSE', 'share/doc/nodejs/LICENSE'].map((path) => join(prefix, path)).find(existsSync);
}
