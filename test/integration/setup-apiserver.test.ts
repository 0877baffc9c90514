import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { preferredAddressTypes } from '../../src/inspect/apiserver/apiserver.ts';
import { flagValue } from '../../src/inspect/pods/command-line.ts';
import { PODS } from '../support/cluster.ts';
import { tunnelService } from '../support/objects.ts';
import { test } from '../support/test.ts';
import { controlPlaneHost as host, KUBEADM, read } from '../support/wiring/control-plane-host.ts';

const NAMESERVER = '--nameserver=127.96.0.53';

test('finds our Service by its labels, and prints a pod that Kubernetes accepts', async ({ cluster, rig }) => {
  const { setup, manifest } = host();
  const missing = await setup(`--kubeconfig=${rig.kubeconfig}`);
  expect(missing).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('Install the chart') });

  const service = tunnelService({ clusterIP: '127.96.0.53' }, 'any-name');
  service.metadata.labels = { 'app.kubernetes.io/name': 'tunnel-dns-controller', 'app.kubernetes.io/component': 'dns' };
  await cluster.create(tunnelService(), service);
  const { stdout, status } = await setup(`--kubeconfig=${rig.kubeconfig}`);
  const { spec } = await cluster.post(`${PODS}?dryRun=All&fieldValidation=Strict`, parse(stdout));
  expect(spec.dnsConfig).toMatchObject({ nameservers: ['127.96.0.53', '127.0.0.53'], searches: ['corp.example'] });
  expect([status, read(manifest)]).toEqual([0, KUBEADM]);
});

test("a pod outside the host's network gets no loopback nameserver", async () => {
  const { stdout, stderr } = await host(KUBEADM.replace('hostNetwork: true', 'hostNetwork: false')).setup(NAMESERVER);
  expect(parse(stdout).spec.dnsConfig.nameservers).toEqual(['127.96.0.53']);
  expect(stderr).toMatch(/no other nameserver.*cannot reach 127.96.0.53/s);
});

test('--write keeps the mode, backs up outside the folder, repeats and undoes', async () => {
  const { setup, manifest, folder, backups } = host();
  chmodSync(manifest, 0o640);
  const printed = (await setup(NAMESERVER)).stdout;
  expect(await setup(NAMESERVER, '--write', '--force')).toMatchObject({ status: 0, stdout: '' });
  const { mode, ino } = statSync(manifest);
  expect([read(manifest), mode & 0o777, readdirSync(folder)]).toEqual([printed, 0o640, ['kube-apiserver.yaml']]);

  expect((await setup(NAMESERVER, '--write', '--force')).stderr).toContain('Nothing to change');
  expect(statSync(manifest).ino).toBe(ino);
  expect(readdirSync(backups).map((name) => read(join(backups, name)))).toEqual([KUBEADM]);

  await setup('--undo', '--write');
  expect(read(manifest)).toBe(KUBEADM);
  expect(await setup('--undo', '--write')).toMatchObject({ status: 0, stderr: expect.stringContaining('Nothing to') });
});

test('--write follows a link, and warns of a copy beside it', async () => {
  const { setup, root, folder, manifest } = host();
  const [link, target] = [join(folder, 'link.yaml'), join(root, 'target.yaml')];
  writeFileSync(target, KUBEADM);
  symlinkSync(target, link);
  const { stderr } = await setup(NAMESERVER, '--write', '--force', `--manifest=${link}`);
  expect([lstatSync(link).isSymbolicLink(), parse(read(target)).spec.dnsPolicy]).toEqual([true, 'None']);
  expect(stderr).toContain(`${manifest} defines the same pod`);
});

test('a refusal names its cause and leaves the file alone', async () => {
  const { setup, root, folder, manifest } = host();
  symlinkSync(folder, join(root, 'alias'));
  const refusals = [
    [setup(NAMESERVER, '--write', '--force', `--backup-dir=${root}/alias/old`), 'the kubelet would run a backup'],
    [
      setup(NAMESERVER, '--write', '--force', `--backup-dir=${root}/resolv.conf`),
      /backup cannot be written.*--backup-dir/,
    ],
    [setup(NAMESERVER, '--nameserver=127.96.0.54'), '--nameserver: give it once'],
    [setup(NAMESERVER, `--manifest=${root}/missing`), 'no such file'],
    [setup('--nameserver=dns', '--kubeadm-patch', '--write'), /--nameserver: "dns".*\n.*--kubeadm-patch/],
    [host(Buffer.from(`\ufeff${KUBEADM}`, 'utf16le')).setup(NAMESERVER), 'Save it as UTF-8'],
    [host(KUBEADM.repeat(100)).setup(NAMESERVER), '256 KiB'],
  ];
  for (const [run, message] of refusals) {
    expect(await run).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
  }
  expect([read(manifest), readdirSync(folder)]).toEqual([KUBEADM, ['kube-apiserver.yaml']]);
});

test("--kubeadm-patch fits a later version's manifest, and can be undone there", async ({ rig }) => {
  const withCa = KUBEADM.replace('    - --allow', '    - --kubelet-certificate-authority=/ca.crt\n    - --allow');
  const patch = (await host(withCa).setup(NAMESERVER, '--kubeadm-patch', '--kubelet-ca=remove')).stdout;
  const upgraded = withCa.replace('    - --allow', '    - --new=1\n    - --allow');
  const { stdout } = await rig.kubectl(['patch', '--local', '-f-', '--type=json', '-p', patch, '-oyaml'], upgraded);
  const { containers, dnsConfig } = parse(stdout).spec;
  expect([...new Set(preferredAddressTypes(containers[0]))]).toEqual(['Hostname', 'InternalIP', 'ExternalIP']);
  expect(flagValue(containers[0], 'kubelet-certificate-authority')).toBeUndefined();
  expect(dnsConfig.nameservers[0]).toBe('127.96.0.53');

  const { setup } = host(stdout);
  expect((await setup(NAMESERVER)).stdout).toBe(stdout);
  const { spec } = parse((await setup('--undo')).stdout);
  expect(new Set(spec.containers[0].command)).toEqual(new Set(parse(upgraded).spec.containers[0].command));
  expect(spec.dnsConfig).toBeUndefined();
});
