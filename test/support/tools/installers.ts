// Fetches a package into .tools. It prints one line, and the installer's output only if that fails.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../paths.ts';

const CONDAS = ['micromamba', 'mamba', 'conda'];

/** `bin` is the folder of the package's programs. `fetch` fills it unless it is there, and returns it. */
export function fromCondaForge(spec: string) {
  // A folder for each version, so that a new pin is installed and not mistaken for the old.
  const prefix = join(ROOT, '.tools', spec.replace('=', '-'));
  const args = (folder: string) => ['create', '-y', '-p', folder, '--override-channels', '-c', 'conda-forge', spec];
  const install = (folder: string) => {
    const conda = CONDAS.find((name) => !spawnSync(name, ['--version']).error);
    if (!conda) throw new Error(`None of ${CONDAS.join(', ')} is on PATH.`);
    run(conda, args(folder));
  };
  const bin = join(prefix, 'bin');
  const fetch = () => {
    installOnce(spec, prefix, install, `micromamba ${args(prefix).join(' ')}`);
    return bin;
  };
  return { bin, fetch };
}

/**
 * The packages are unpacked and not installed, which needs no root and starts no service. `pattern` matches their
 * names, which differ between releases.
 */
export function fromDebian(name: string, pattern: string) {
  const prefix = join(ROOT, '.tools', `debian-${name}`);
  const unpack = (folder: string) => {
    const work = join(folder, 'apt');
    mkdirSync(join(work, 'partial'), { recursive: true });
    // Package lists of our own, as a new machine has none.
    const options = [`-oDir::State::lists=${work}`, `-oDir::Cache=${work}`, '-oAPT::Sandbox::User=root'];
    run('apt-get', [...options, 'update'], work);
    run('apt-get', [...options, 'download', pattern], work);
    for (const file of readdirSync(work)) if (file.endsWith('.deb')) run('dpkg', ['--extract', file, folder], work);
    rmSync(work, { recursive: true });
  };
  const bin = join(prefix, 'usr/bin');
  const fetch = () => {
    installOnce(name, prefix, unpack, `sudo apt-get install '${pattern}'`);
    return bin;
  };
  return { bin, fetch };
}

/** Fills a temporary folder and renames it, so that a concurrent or interrupted run never sees half an install. */
function installOnce(what: string, prefix: string, fill: (folder: string) => void, byHand: string) {
  if (existsSync(prefix)) return;
  console.error(`Fetching ${what} into .tools (once)...`);
  const folder = `${prefix}.${randomUUID()}`;
  try {
    fill(folder);
    renameSync(folder, prefix);
  } catch (error) {
    // Where it exists now, another run has finished first.
    if (existsSync(prefix)) return;
    throw new Error(`${what} is missing, and could not be fetched. ${error.message}\nInstall it with: ${byHand}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function run(command: string, args: string[], cwd?: string) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, encoding: 'utf8', maxBuffer: 2 ** 28 });
  if (status !== 0) throw new Error(`${command} failed:\n${error?.message ?? stdout + stderr}`);
}
