// The release, built by the workflow's own command, and used as an operator would.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect } from 'vitest';
import { parse } from 'yaml';
import product from '../../package.json' with { type: 'json' };
import { helm, objectsIn } from '../support/chart.ts';
import { bareEnv } from '../support/controller.ts';
import { edgeNode, hosts, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { PROGRAM, ROOT } from '../support/paths.ts';
import { runProcess, scratch } from '../support/process.ts';
import { test } from '../support/test.ts';
import { toolPath } from '../support/tools/tools.ts';

const { name, version } = product;
const WORKFLOW = join(ROOT, '.github/workflows/ci.yaml');
const IMAGE = `ghcr.io/some-team/dns:${version}`;

const out = scratch();
const read = (file) => readFileSync(join(out, file), 'utf8');
const executable = join(out, `${name}-${version}-linux-${process.arch.replace('x64', 'amd64')}`);
const noNode = { PATH: scratch() };
const run = (...args) => runProcess(executable, args, { env: bareEnv(noNode) });
const release = (...args) => runProcess('npm', ['run', '--silent', 'release', '--', ...args], { cwd: ROOT });
const commandsOf = (job) => job.steps.flatMap((step) => step.run ?? []);
const { jobs } = parse(readFileSync(WORKFLOW, 'utf8'));

test("the workflow passes actionlint, and runs only the project's scripts", async () => {
  expect(await runProcess(toolPath('actionlint'), [WORKFLOW])).toEqual({ status: 0, stdout: '', stderr: '' });
  for (const command of Object.values(jobs).flatMap(commandsOf)) {
    expect(command).toMatch(/^(\.ci\/run|sudo sysctl \S+|npm ci|npm run release -- [^;|&\n]*)$/);
  }
});

test.for([
  ['--tag=v9.9.9', 'package.json has version'],
  ['--image-repository=example.com/dns:1.0', 'with no tag'],
  ['--image-repository=example.com/Team/dns', 'lower case'],
  ['--include=missing', 'does not exist'],
  [`--out=${ROOT}`, 'is not empty'],
])('the release refuses %s', async ([option, message]) => {
  expect(await release(option)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

describe('a release', () => {
  beforeAll(async () => {
    const other = scratch();
    writeFileSync(join(other, 'from-another-runner'), 'bytes');
    const command = commandsOf(jobs.publish).at(-1).replace('arm64/', `${other}/`);
    const env = { ...process.env, GITHUB_REF_NAME: `v${version}`, GITHUB_REPOSITORY: 'Some-Team/dns' };
    const result = await runProcess('bash', ['-c', `${command} --out ${out} --any-node`], { cwd: ROOT, env });
    if (result.status !== 0) throw new Error(result.stderr);
  });

  test('has a checksum for each file', async () => {
    const { status, stdout } = await runProcess('sha256sum', ['--check', 'SHA256SUMS'], { cwd: out, env: bareEnv() });
    const files = readdirSync(out).filter((file) => file !== 'SHA256SUMS');
    expect(stdout.trim().split('\n').sort()).toEqual(files.map((file) => `${file}: OK`).sort());
    expect(files).toContain('from-another-runner');
    expect(status).toBe(0);
  });

  test('has an executable that runs every command with no Node on PATH', async ({ rig, cluster, start }) => {
    expect(await run('--version')).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
    const kubeconfig = `--kubeconfig=${rig.kubeconfig}`;
    await cluster.create(tunnelService(), edgeNode('edge'));
    expect(await run('plan', kubeconfig)).toMatchObject({ status: 1, stdout: expect.stringContaining('+ edge') });
    const controller = await start([], { command: [executable], env: noNode });
    await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));

    // Deleted first, so that doctor has kube-apiserver dial no node.
    await cluster.deleteNode('edge');
    await expect.poll(() => cluster.records()).toBe('');
    const { checks } = JSON.parse((await run('doctor', kubeconfig, '--output=json')).stdout);
    expect(checks).toContainEqual(expect.objectContaining({ id: 'api-access', status: 'pass' }));
    expect(checks).toContainEqual(expect.objectContaining({ id: 'tunnel-endpoints', status: 'fail' }));

    const resolvConf = join(scratch(), 'resolv.conf');
    writeFileSync(resolvConf, 'nameserver 127.0.0.2\n');
    const manifest = `--manifest=${ROOT}/test/fixtures/kube-apiserver.yaml`;
    const wired = await run('setup', 'apiserver', manifest, '--nameserver=127.96.0.53', `--resolv-conf=${resolvConf}`);
    expect(parse(wired.stdout).spec.dnsConfig.nameservers).toEqual(['127.96.0.53', '127.0.0.2']);
    const coredns = await run('setup', 'coredns', kubeconfig);
    expect(coredns).toEqual(
      await runProcess(process.execPath, [PROGRAM, 'setup', 'coredns', kubeconfig], { env: bareEnv() }),
    );

    expect(await controller.stop('SIGTERM')).toBe(0);
    expect(controller.logs.filter((line) => line.raw)).toEqual([]);
  });

  test('has an npm tarball that installs offline, with the licenses', async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, 'package.json'), '{}');
    await runProcess('npm', ['install', '--offline', join(out, `${name}-${version}.tgz`)], { cwd });
    expect((await runProcess(join(cwd, 'node_modules/.bin', name), ['--version'])).stdout).toBe(`${version}\n`);
    expect(readFileSync(join(cwd, 'node_modules', name, 'dist/THIRD_PARTY_LICENSES.txt'), 'utf8')).toContain('pino');
  });

  test('has a chart and manifests that use the given image', async () => {
    const rendered = await helm(['template', join(out, `${name}-chart-${version}.tgz`)]);
    for (const text of [rendered, read(`${name}-${version}.yaml`), read(`${name}-host-resolver-${version}.yaml`)]) {
      expect(objectsIn(text).pod.spec.containers.find((one) => one.name === 'controller').image).toBe(IMAGE);
    }
  });

  test('lists what is bundled, and no build tool, in the SBOM and the licenses', () => {
    const { bomFormat, components } = JSON.parse(read(`${name}-${version}.cdx.json`));
    const names = components.map((component) => component.name);
    expect(bomFormat).toBe('CycloneDX');
    expect(names).toEqual(expect.arrayContaining(['@kubernetes/client-node', 'yaml', 'sonic-boom', 'node']));
    expect(names.filter((one) => ['vitest', 'esbuild', 'node-fetch'].includes(one))).toEqual([]);
    const licenses = read('THIRD_PARTY_LICENSES.txt');
    for (const {
      name,
      version,
      licenses: [{ expression }],
    } of components) {
      expect(expression).toMatch(/^(MIT|ISC|Apache-2.0|BSD-[23]-Clause)$/);
      expect(licenses).toContain(`\n${name} ${version} (${expression})\n`);
    }
  });
});

test("the workflow releases with the image's Node, and the release refuses any other", async () => {
  const [, major] = /^FROM node:(\d+)/m.exec(readFileSync(join(ROOT, 'Dockerfile'), 'utf8'));
  const nodesOf = ({ steps }) => steps.flatMap((step) => step.with?.['node-version'] ?? []);
  expect([jobs.arm64, jobs.publish].flatMap(nodesOf)).toEqual([major, major]);
  const { stderr } = await release('--tag=v9.9.9');
  expect(stderr.includes(`Use Node ${major}, as the image does`)).toBe(!process.version.startsWith(`v${major}.`));
});
