// The files of a control-plane host, on which `setup apiserver` runs. It sends DNS queries, so every nameserver in
// them is on loopback.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { runProgram } from '../controller.ts';
import { ROOT } from '../paths.ts';
import { scratch } from '../process.ts';

export const read = (path: string) => readFileSync(path, 'utf8');
export const KUBEADM = read(join(ROOT, 'test/fixtures/kube-apiserver.yaml'));

/** kubeadm's manifest with the rig's range for Services, and with more flags, container fields or pod fields. */
export function manifestWith({ flags = [] as string[], container = '', spec = '', etcd = '127.0.0.1' } = {}) {
  return KUBEADM.replace('10.96.0.0/12', '127.96.0.0/16')
    .replace('https://127.0.0.1:2379', `https://${etcd}:2379`)
    .replace('    image:', `${flags.map((flag) => `    - ${flag}\n`).join('')}${container}    image:`)
    .replace('  hostNetwork:', `${spec}  hostNetwork:`);
}

/** The pod fields of OpenYurt's guide. */
export const openYurtWiring = (nameserver: string) => `  dnsPolicy: "None"
  dnsConfig:
    nameservers:
      - ${nameserver}
    searches:
      - kube-system.svc.cluster.local
      - svc.cluster.local
      - cluster.local
    options:
      - name: ndots
        value: "5"
`;

export function controlPlaneHost(
  text: string | Buffer = KUBEADM,
  resolvConf: string | Buffer = 'nameserver 127.0.0.53\nsearch corp.example .',
  run = runProgram,
) {
  /** Stands for /, and `root` for /etc/kubernetes. */
  const rootfs = scratch();
  const root = join(rootfs, 'etc/kubernetes');
  const folder = join(root, 'manifests');
  const manifest = join(folder, 'kube-apiserver.yaml');
  mkdirSync(folder, { recursive: true });
  writeFileSync(manifest, text);
  writeFileSync(join(root, 'resolv.conf'), resolvConf);
  // Without the wait it does not dial the manifest's port, which may be a real kube-apiserver's on this machine.
  const command = ['setup', 'apiserver', `--manifest=${manifest}`, `--resolv-conf=${root}/resolv.conf`, '--timeout=0'];
  const setup = (...args: string[]) => run([...command, ...args]);
  return {
    rootfs,
    root,
    folder,
    manifest,
    backups: join(root, 'tunnel-dns-controller-backups'),
    patches: join(root, 'patches'),
    nameservers: () => parse(read(manifest)).spec.dnsConfig?.nameservers,
    command,
    setup,
    /** For tests in which no nameserver runs. */
    force: (...args: string[]) => setup('--write', '--force', ...args),
  };
}
