// The packages in the bundle, and their licenses.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const LICENSE_FILE = /^(licen[cs]e|copying|notice)/i;

/** `inputs` are the files that went into the bundle. */
export function packagesOf(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const packages = new Map([...folders].map(describe).map((one) => [`${one.name}@${one.version}`, one]));
  return [...packages.keys()].sort((a, b) => a.localeCompare(b, 'en')).map((key) => packages.get(key));
}

export function licenseText(packages) {
  const rule = '='.repeat(80);
  return packages
    .map(({ name, version, license, text }) => `${rule}\n${name} ${version} (${license})\n${rule}\n\n${text.trim()}\n`)
    .join('\n');
}

function describe(folder) {
  const read = (file) => readFileSync(join(folder, file), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json'));
  const files = readdirSync(folder).filter((file) => LICENSE_FILE.test(file));
  if (files.length === 0) throw new Error(`${name} has no license file, so it cannot be bundled.`);
  return { name, version, license, text: files.map(read).join('\n') };
}
