// Builds all that a release has. CONTRIBUTING.md lists the files and the options.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Command } from 'commander';
import { parse, parseDocument } from 'yaml';
import product from '../../package.json' with { type: 'json' };
import { CHART, helm, renderHostResolverManifests, renderManifests } from '../../test/support/chart.ts';
import { scratch } from '../../test/support/process.ts';
import { requireTools } from '../../test/support/tools/require-tools.ts';
import { bundle, LICENSES } from '../bundle.js';
import { licenseText } from '../licenses.js';
import { buildExecutable, nodePackage, PLATFORM, whyNotEmbeddable, whyNotTheImagesNode } from './executable.ts';
import { sbomOf } from './sbom.ts';

const { name, version } = product;
const DEFAULT_OUT = 'release';
/** An optional registry, then a path in lower case. No tag. */
const REPOSITORY = /^([\w.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._-]*(\/[a-z0-9][a-z0-9._-]*)*$/;

const command = new Command('npm run release --')
  .option('--image-repository <name>', 'the image that the chart and the manifests use, with no tag', name)
  .option('--tag <tag>', `fail unless this git tag is v${version}`)
  .option('--include <file...>', 'more files to ship, such as the executable from another platform', [])
  .option('--out <folder>', `a new or empty folder, in place of ${DEFAULT_OUT}/`, DEFAULT_OUT)
  .option('--any-node', "embed this Node even if it is not the image's; for tests, never to ship")
  .parse();
const { imageRepository, tag, include, out, anyNode } = command.opts();

const faults = optionFaults().filter(Boolean);
if (faults.length > 0) command.error(faults.map((fault) => `error: ${fault}.`).join('\n'), { exitCode: 2 });
requireTools(['helm']);

// Built aside, so that a failure leaves no half of a release.
const draft = scratch();
const write = (file: string, text: string) => writeFileSync(join(draft, file), text);
const staged = scratch();
const packages = await bundle(join(staged, 'dist'));
const runtime = nodePackage();

await buildExecutable(join(staged, 'dist/main.js'), join(draft, `${name}-${version}-${PLATFORM}`), scratch());
packForNpm();
await packChart();
const values = { image: { repository: imageRepository } };
write(`${name}-${version}.yaml`, await renderManifests(values));
write(`${name}-host-resolver-${version}.yaml`, await renderHostResolverManifests(values));
write(`${name}-${version}.cdx.json`, `${JSON.stringify(sbomOf(product, packages, runtime), undefined, 2)}\n`);
write(LICENSES, licenseText([...packages, runtime]));
cpSync('LICENSE', join(draft, 'LICENSE'));
for (const file of include) cpSync(file, join(draft, basename(file)));
write('SHA256SUMS', readdirSync(draft).sort().map(checksumLine).join(''));

if (out === DEFAULT_OUT) rmSync(out, { recursive: true, force: true });
mkdirSync(out, { recursive: true });
cpSync(draft, out, { recursive: true });
for (const file of readdirSync(out)) console.log(join(out, file));

function optionFaults() {
  const chart = parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'));
  return [
    whyNotEmbeddable(),
    !anyNode && whyNotTheImagesNode(),
    !REPOSITORY.test(imageRepository) &&
      '--image-repository takes a name in lower case with no tag, such as example.com/team/dns',
    tag !== undefined && tag !== `v${version}` && `the tag is ${tag}, but package.json has version ${version}`,
    (chart.version !== version || chart.appVersion !== version) &&
      `set version and appVersion in Chart.yaml to ${version}`,
    out !== DEFAULT_OUT && existsSync(out) && readdirSync(out).length > 0 && `--out: ${out} is not empty`,
    ...include.map((file) => !existsSync(file) && `--include: ${file} does not exist`),
  ];
}

function packForNpm() {
  // It is built already, and needs nothing else.
  const { scripts: _, devDependencies: __, ...manifest } = product;
  writeFileSync(join(staged, 'package.json'), `${JSON.stringify(manifest, undefined, 2)}\n`);
  for (const file of ['README.md', 'LICENSE']) cpSync(file, join(staged, file));
  execFileSync('npm', ['pack', `--pack-destination=${draft}`], { cwd: staged, stdio: 'pipe' });
}

async function packChart() {
  const folder = scratch();
  const chart = join(folder, name);
  cpSync(CHART, chart, { recursive: true });
  const defaults = parseDocument(readFileSync(join(chart, 'values.yaml'), 'utf8'));
  defaults.setIn(['image', 'repository'], imageRepository);
  writeFileSync(join(chart, 'values.yaml'), defaults.toString({ lineWidth: 0, flowCollectionPadding: false }));
  await helm(['package', chart, `--destination=${folder}`]);
  // Helm gives it the same name as npm gives its tarball.
  renameSync(join(folder, `${name}-${version}.tgz`), join(draft, `${name}-chart-${version}.tgz`));
}

function checksumLine(file: string) {
  const digest = createHash('sha256')
    .update(readFileSync(join(draft, file)))
    .digest('hex');
  return `${digest}  ${file}\n`;
}
