// Finds the real programs that the tests run. One that is missing is fetched, or else fails the run.
import { spawnSync } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fromCondaForge, fromDebian } from './installers.ts';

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

const PATH = (process.env.PATH ?? '').split(delimiter);

/** From $KUBEBUILDER_ASSETS, .tools or PATH. */
export function toolPath(tool: Tool) {
  const source = fromCondaForge(PACKAGES[tool]);
  return findIn([process.env.KUBEBUILDER_ASSETS, source.bin, ...PATH], tool) ?? join(source.fetch(), tool);
}

/** The kube-apiserver of an older release, such as `1.18`. */
export function oldApiServerPath(version: string) {
  const spec = OLD_SERVERS[version];
  if (!spec) {
    throw new Error(`KUBE_VERSION is "${version}". Unset it, or use ${Object.keys(OLD_SERVERS).join(' or ')}.`);
  }
  return join(fromCondaForge(spec).fetch(), 'kube-apiserver');
}

/** From Debian, since conda-forge has no promtool. */
export function installPrometheus() {
  const source = fromDebian('prometheus', '^(prometheus|promtool)$');
  const pathOf = (name: string) => findIn([source.bin, ...PATH], name) ?? join(source.fetch(), name);
  return { prometheus: pathOf('prometheus'), promtool: pathOf('promtool') };
}

/** The command that gives a test a network and mounts of its own, once it is seen to work. */
export function unshare() {
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const { status, stderr, error } = spawnSync('unshare', ['-rmn', 'ip', 'link', 'set', 'lo', 'up'], { env });
  if (status === 0) return 'unshare';
  throw new Error(
    `This test needs Linux with "unshare -rmn" and "ip": ${error?.message ?? String(stderr).trim()}\n` +
      'Install them with: sudo apt-get install util-linux iproute2\n' +
      'Where Ubuntu forbids user namespaces: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0',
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
