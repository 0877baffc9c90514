// `setup apiserver` under the programs that write kube-apiserver's manifest. kubeadm is the real one.
import { existsSync, mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { parse } from 'yaml';
import { preferredAddressTypes } from '../../../src/inspect/apiserver/apiserver.ts';
import { ROOT } from '../../support/paths.ts';
import { runProcess } from '../../support/process.ts';
import { test } from '../../support/test.ts';
import { toolPath, unshare } from '../../support/tools/tools.ts';
import { controlPlaneHost as host, KUBEADM, read } from '../../support/wiring/control-plane-host.ts';

const OURS = '127.0.10.53';
const NAMESERVER = `--nameserver=${OURS}`;
const PATCH = 'kube-apiserver+json.yaml';
const OLD_PATCH = 'spec:\n  dnsPolicy: None\n  dnsConfig:\n    nameservers: [127.96.0.77]\n';

function put(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** A host, and `keep` to run the command with --write and its folder of patches. */
function kubeadmHost() {
  const files = host();
  return { ...files, keep: (...args) => files.force(`--kubeadm-patches=${files.patches}`, ...args) };
}

describe('the real kubeadm', () => {
  /** Writes the manifest, as an upgrade and a join do. It sees only the host's files, and has no network. */
  async function kubeadm({ rootfs, patches }, extraArgs = []) {
    const apiVersion = 'kubeadm.k8s.io/v1beta4';
    const { stdout: version } = await runProcess(toolPath('kubeadm'), ['version', '--output=short']);
    const documents = [
      {
        apiVersion,
        kind: 'InitConfiguration',
        localAPIEndpoint: { advertiseAddress: '192.0.2.1' },
        nodeRegistration: { name: 'cp-1', criSocket: 'unix:///none' },
        patches: { directory: '/etc/kubernetes/patches' },
      },
      { apiVersion, kind: 'ClusterConfiguration', kubernetesVersion: version.trim(), apiServer: { extraArgs } },
    ];
    mkdirSync(patches, { recursive: true });
    put(join(rootfs, 'config.yaml'), documents.map((document) => JSON.stringify(document)).join('\n---\n'));
    const phase = ['init', 'phase', 'control-plane', 'apiserver', `--rootfs=${rootfs}`, '--config=/config.yaml'];
    const { status, stderr } = await runProcess(unshare(), ['-rn', toolPath('kubeadm'), ...phase]);
    expect(status, stderr).toBe(0);
  }

  test('keeps the wiring, and leaves it out after --undo', async () => {
    const files = kubeadmHost();
    const { keep, manifest, nameservers, patches } = files;
    const newFlags = [{ name: 'audit-log-maxage', value: '7' }];
    await kubeadm(files, newFlags);
    const plain = read(manifest);
    await kubeadm(files);
    expect((await keep(NAMESERVER)).status).toBe(0);

    await kubeadm(files, newFlags);
    const [container] = parse(read(manifest)).spec.containers;
    expect(container.command).toContain('--audit-log-maxage=7');
    expect([preferredAddressTypes(container)[0], nameservers()]).toEqual(['Hostname', [OURS, '127.0.0.53']]);
    expect((await keep(NAMESERVER)).stderr).toContain('Nothing to change');

    await keep('--nameserver=127.0.10.54');
    await kubeadm(files, newFlags);
    expect(nameservers()[0]).toBe('127.0.10.54');

    expect((await keep('--undo')).status).toBe(0);
    expect([read(manifest), readdirSync(patches)]).toEqual([plain, []]);
    await kubeadm(files, newFlags);
    expect(read(manifest)).toBe(plain);
  });

  test('wires kube-apiserver where another patch puts a sidecar in front of it', async () => {
    const files = kubeadmHost();
    put(join(files.patches, 'kube-apiserver.yaml'), 'spec: {containers: [{name: sidecar, image: sidecar}]}');
    await kubeadm(files);
    expect((await files.keep(NAMESERVER)).status).toBe(0);
    await kubeadm(files);
    const [sidecar, apiServer] = parse(read(files.manifest)).spec.containers;
    expect([sidecar.name, preferredAddressTypes(apiServer)[0]]).toEqual(['sidecar', 'Hostname']);
  });

  test('wires a host that joins with a copy of the patch', async () => {
    const [first, second] = [kubeadmHost(), kubeadmHost()];
    await first.keep(NAMESERVER);
    put(join(second.patches, PATCH), read(join(first.patches, PATCH)));
    await kubeadm(second);
    expect(second.nameservers()[0]).toBe(OURS);
  });

  test.for([
    ['kube-apiserver.yaml', OLD_PATCH, true],
    ['old/kube-apiserver0+merge.json', JSON.stringify(parse(OLD_PATCH)), true],
    ['kube-apiserver1+json.yaml', '- {op: replace, path: /spec/dnsConfig/nameservers/0, value: 127.96.0.77}', true],
    [
      'kube-apiserver-a.yaml',
      'spec: {containers: [{name: kube-apiserver, command: [kube-apiserver, --kubelet-preferred-address-types=InternalIP]}]}',
      true,
    ],
    ['a/kube-apiserver.yaml', OLD_PATCH, false],
    ['kube-apiserver.yaml.old', OLD_PATCH, false],
    ['kube-scheduler.yaml', OLD_PATCH, false],
    ['kube-apiserver.yaml', '# dnsConfig: no longer\nspec: {priority: 1}', false],
  ])('is warned of just where another patch wins: %s (%#)', async ([name, text, wins]) => {
    const files = kubeadmHost();
    put(join(files.patches, name), text);
    const { stderr } = await files.keep(NAMESERVER);
    await kubeadm(files);
    const [firstType] = preferredAddressTypes(parse(read(files.manifest)).spec.containers[0]);
    const wired = firstType === 'Hostname' && files.nameservers()[0] === OURS;
    expect([stderr.includes(`${join(files.patches, name)} after our patch`), !wired]).toEqual([wins, wins]);
  });
});

describe('--kubeadm-patches', () => {
  test('is asked for on a kubeadm host, and writes only with --write', async () => {
    const { setup, patches } = kubeadmHost();
    await setup(NAMESERVER, `--kubeadm-patches=${patches}`);
    expect(existsSync(patches)).toBe(false);
    expect((await setup(NAMESERVER, '--write', '--force')).stderr).toMatch(/warning: kubeadm .*--kubeadm-patches/);
    expect((await setup('--undo', '--write')).stderr).toContain('--kubeadm-patches');
    const other = host(KUBEADM.replace(/ {2}annotations:\n.*\n/, ''));
    expect((await other.setup(NAMESERVER, '--write', '--force')).stderr).not.toContain('kubeadm');
  });

  test('adds the patch to a wired host, mends an emptied one, and replaces it whole or not at all', async () => {
    const { setup, keep, patches } = kubeadmHost();
    const file = join(patches, PATCH);
    await setup(NAMESERVER, '--write', '--force');
    put(file, '');
    const { ino } = statSync(file);
    expect((await keep(NAMESERVER)).stderr).not.toContain('warning: kubeadm');
    const { stdout: patch } = await setup(NAMESERVER, '--kubeadm-patch');
    expect([read(file), readdirSync(patches)]).toEqual([patch, [PATCH]]);
    expect(statSync(file).ino).not.toBe(ino);

    for (const failing of [[], ['--nameserver=127.0.10.54', `--backup-dir=${file}`]]) {
      expect([(await keep(...failing)).status, read(file)]).toEqual([2, patch]);
    }
  });

  test("never replaces or removes the user's own operations", async () => {
    const { setup, keep, patches, manifest } = kubeadmHost();
    const own = '- {op: add, path: /spec/containers/0/command/-, value: --v=2}\n';
    for (const text of [own, (await setup(NAMESERVER, '--kubeadm-patch')).stdout + own, '- {']) {
      put(join(patches, PATCH), text);
      expect(await keep(NAMESERVER)).toMatchObject({ status: 2, stderr: expect.stringContaining('another name') });
      expect((await keep('--undo')).status).toBe(0);
      expect([read(join(patches, PATCH)), read(manifest)]).toEqual([text, KUBEADM]);
    }
  });

  test("never removes an annotation that the user put into our patch's operation", async () => {
    const { force, patches } = host(KUBEADM.replace(/ {2}annotations:\n.*\n/, ''));
    await force(NAMESERVER, `--kubeadm-patches=${patches}`);
    const operations = parse(read(join(patches, PATCH)));
    operations.at(-1).value.team = 'platform';
    put(join(patches, PATCH), JSON.stringify(operations));
    expect((await force('--undo')).stderr).toMatch(/only the key \S+ in \/metadata\/annotations/);
    expect(parse(read(join(patches, PATCH)))).toEqual(operations);
  });

  test.for(['patches', 'elsewhere'])('a patch in %s follows the manifest without the flag', async (name) => {
    const { force, setup, root, manifest } = kubeadmHost();
    const folder = join(root, name);
    // The usual folder needs no earlier run: a host that joins gets a copy of the patch.
    if (name === 'patches') put(join(folder, PATCH), (await setup(NAMESERVER, '--kubeadm-patch')).stdout);
    else await force(NAMESERVER, `--kubeadm-patches=${folder}`);

    expect((await force('--nameserver=127.0.10.54')).stderr).not.toContain('warning: kubeadm');
    expect(read(join(folder, PATCH))).toBe((await setup('--nameserver=127.0.10.54', '--kubeadm-patch')).stdout);
    await setup('--undo', '--write');
    expect([read(manifest), readdirSync(folder)]).toEqual([KUBEADM, []]);
  });

  test("without the flag, the user's own patch of that name stays", async () => {
    const { force, patches } = kubeadmHost();
    const own = '- {op: add, path: /spec/priority, value: 1}\n';
    put(join(patches, PATCH), own);
    for (const args of [NAMESERVER, '--undo']) {
      expect([(await force(args)).status, read(join(patches, PATCH))]).toEqual([0, own]);
    }
  });

  test('--undo names a renamed copy of the patch', async () => {
    const { keep, patches } = kubeadmHost();
    await keep(NAMESERVER);
    renameSync(join(patches, PATCH), join(patches, 'kube-apiserver0+json.yaml'));
    expect((await keep('--undo')).stderr).toMatch(/warning: .*kube-apiserver0\+json.yaml holds an old copy/);
  });

  test("refuses a file, the kubelet's folder, and one that holds it", async () => {
    const { setup, folder, manifest, root } = kubeadmHost();
    for (const path of [folder, join(folder, 'patches'), root, join(root, 'resolv.conf')]) {
      const { status, stderr } = await setup(NAMESERVER, '--write', '--force', `--kubeadm-patches=${path}`);
      expect([status, stderr]).toEqual([2, expect.stringMatching(/--kubeadm-patches .* cannot be used/)]);
    }
    expect([read(manifest), readdirSync(folder)]).toEqual([KUBEADM, ['kube-apiserver.yaml']]);
  });
});

describe('other ways to run kube-apiserver', () => {
  const annotated = (annotation: string) => KUBEADM.replace(/kubeadm\.kubernetes.*/, annotation);
  const unit = (command: string) => `[Unit]\nDescription=Server\n\n[Service]\nExecStart=${command}\n`;

  const DOCS = '"Other ways to run kube-apiserver" in docs/setup.md';

  test.for([
    ['RKE2', annotated('a: b').replaceAll('/etc/kubernetes/pki', '/var/lib/rancher/rke2/server/tls'), DOCS],
    ['RKE2', annotated('a: b').replace('registry.k8s.io/kube-apiserver', 'rancher/hardened-kubernetes'), DOCS],
    ['kOps', annotated('dns.alpha.kubernetes.io/internal: api.example'), DOCS],
    ['Talos', annotated('talos.dev/config-version: "1"'), DOCS],
    ['a copy of a mirror pod', annotated('kubernetes.io/config.mirror: abc'), 'static-pod folder'],
  ])('a pod of %s gets a warning (%#)', async ([what, text, next]) => {
    const { setup, force } = host(text);
    const advice = expect.stringMatching(new RegExp(`warning: .*will not last: it is ${what}.*${next}`));
    expect(await force(NAMESERVER)).toMatchObject({ status: 0, stderr: advice });
    expect(await setup()).toMatchObject({ status: 2, stderr: advice });
  });

  test.for([
    unit('/usr/local/bin/k3s \\\n    server'),
    'KUBE_API_ARGS="--v=2"\n',
    'kind: Deployment\nspec: {template: {spec: {containers: [{name: kube-apiserver}]}}}',
  ])('a file that is no static pod is refused, even with --force (%#)', async (text) => {
    const { force, manifest } = host(text);
    expect(await force(NAMESERVER)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(DOCS) });
    expect(read(manifest)).toBe(text);
  });

  test('the docs have that section', () => {
    expect(read(join(ROOT, 'docs/setup.md'))).toContain('\n### Other ways to run kube-apiserver\n');
  });

  test("a comment does not make kubeadm's manifest another's", async () => {
    const { stderr } = await host(`# Not as in /var/lib/rancher/rke2/\n${KUBEADM}`).setup(NAMESERVER);
    expect(stderr).not.toContain('warning');
  });
});
