// Finds the real programs that the tests run, and installs those that are missing, from conda-forge or Debian.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { accessSync, constants, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT } from './paths.ts';

/** The conda-forge package of each program. */
const PACKAGES = {
  etcd: 'etcd=3.4.16',
  'kube-apiserver': 'kubernetes-server=1.34.3',
  'kube-controller-manager': 'kubernetes-server=1.34.3',
  kubeadm: 'kubernetes-server=1.34.3',
  kubectl: 'kubernetes-client=1.34.3',
  coredns: 'coredns=1.8.4',
  helm: 'kubernetes-helm=4.2.0',
  actionlint: 'actionlint=1.7.12',
};

/** The older releases that yurt-tunnel's users run. */
const OLD_SERVERS = { '1.18': 'kubernetes-server=1.18.8', '1.22': 'kubernetes-server=1.22.4' };

export type Tool = keyof typeof PACKAGES;
export const ALL_TOOLS = Object.keys(PACKAGES) as Tool[];

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const PATH = (process.env.PATH ?? '').split(delimiter);

/** A folder for each version, so that a new pin is installed and not mistaken for the old. */
export const prefixOf = (spec: string) => join(ROOT, '.tools', spec.replace('=', '-'));

export function findTool(tool: Tool) {
  return findIn([process.env.KUBEBUILDER_ASSETS, join(prefixOf(PACKAGES[tool]), 'bin'), ...PATH], tool);
}

export function toolPath(tool: Tool) {
  const path = findTool(tool);
  if (!path) throw new Error(howToGet([tool]));
  return path;
}

/** The kube-apiserver of an older release, such as `1.18`. It is installed on first use. */
export function oldApiServerPath(version: string) {
  const spec = OLD_SERVERS[version];
  if (!spec)
    throw new Error(`KUBE_VERSION is "${version}". Unset it, or use ${Object.keys(OLD_SERVERS).join(' or ')}.`);
  const folder = installPackage(spec);
  if (!folder) throw new Error(`${spec} could not be installed from conda-forge. It needs micromamba, mamba or conda.`);
  return join(folder, 'kube-apiserver');
}

/** Installs what it can, and returns the tools that are still missing. */
export function installTools(tools: Tool[]) {
  const missing = () => tools.filter((tool) => !findTool(tool));
  for (const spec of new Set(missing().map((tool) => PACKAGES[tool]))) installPackage(spec);
  return missing();
}

/** Installs a package unless it is there. Returns its folder of programs, or undefined where it cannot be installed. */
export function installPackage(spec: string) {
  const prefix = prefixOf(spec);
  const installer = INSTALLERS.map((name) => findIn(PATH, name)).find(Boolean);
  if (installer) {
    installOnce(prefix, (folder) => {
      console.error(`Installing ${spec} from conda-forge into ${prefix} (once)...`);
      const args = ['create', '--yes', '--prefix', folder, '--override-channels', '--channel', 'conda-forge', spec];
      return spawnSync(installer, args, { stdio: ['ignore', process.stderr, process.stderr] }).status === 0;
    });
  }
  return existsSync(prefix) ? join(prefix, 'bin') : undefined;
}

/** Fills a temporary folder and renames it, so that a concurrent or interrupted run never sees half an install. */
function installOnce(prefix: string, fill: (folder: string) => boolean) {
  if (existsSync(prefix)) return;
  const folder = `${prefix}.${randomUUID()}`;
  try {
    if (fill(folder)) renameSync(folder, prefix);
  } catch (error) {
    // Where it exists now, another run has finished first.
    if (!existsSync(prefix)) throw error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * Prometheus and promtool, from PATH or else from Debian, since conda-forge has no promtool. The packages are unpacked
 * and not installed, which needs no root and starts no service. Undefined where they cannot be had.
 */
export function installPrometheus() {
  const prefix = prefixOf('debian-prometheus');
  const find = () => {
    const [prometheus, promtool] = ['prometheus', 'promtool'].map((name) =>
      findIn([join(prefix, 'usr/bin'), ...PATH], name),
    );
    return prometheus && promtool ? { prometheus, promtool } : undefined;
  };
  if (!find() && findIn(PATH, 'apt-get')) {
    installOnce(prefix, (folder) => unpackFromDebian('^(prometheus|promtool)$', folder));
  }
  return find();
}

/** `pattern` matches the names of the packages, which differ between releases. */
function unpackFromDebian(pattern: string, prefix: string) {
  console.error(`Unpacking Debian's ${pattern} into .tools (once)...`);
  const work = join(prefix, 'apt');
  mkdirSync(join(work, 'partial'), { recursive: true });
  const run = (command: string, ...args: string[]) =>
    spawnSync(command, args, { cwd: work, stdio: ['ignore', process.stderr, process.stderr] });
  // Package lists of our own, as a new machine has none.
  const options = ['-qq', `-oDir::State::lists=${work}`, `-oDir::Cache=${work}`, '-oAPT::Sandbox::User=root'];
  run('apt-get', ...options, 'update');
  run('apt-get', ...options, 'download', pattern);
  const packages = readdirSync(work).filter((name) => name.endsWith('.deb'));
  const unpacked = packages.every((file) => run('dpkg', '--extract', file, prefix).status === 0);
  rmSync(work, { recursive: true });
  return packages.length > 0 && unpacked;
}

export function howToGet(tools: Tool[]) {
  return (
    `Missing: ${tools.join(', ')}.\n` +
    'Put them on PATH or in $KUBEBUILDER_ASSETS. Or install micromamba, mamba or conda and run this again:\n' +
    'they are then fetched from conda-forge into .tools/.'
  );
}

function findIn(folders: (string | undefined)[], name: string) {
  return folders.flatMap((folder) => (folder ? [join(folder, name)] : [])).find(isExecutable);
}

function isExecutable(path: string) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
