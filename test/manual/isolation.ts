import { join } from 'node:path';
import { ROOT } from '../support/paths.ts';
import { scratch, startProcess } from '../support/process.ts';
import { unshare } from '../support/tools/tools.ts';

/** The environment variable that tells a script that it is isolated. */
export const ISOLATED = 'MANUAL_TEST_IS_ISOLATED';
/** kubeadm's, which the docs' examples use. Here all of it is on loopback. */
export const SERVICE_RANGE = '10.96.0.0/12';

const ENTER = `
  ip link set lo up
  ip route add local ${SERVICE_RANGE} dev lo
  mount -t tmpfs tmpfs "$1"
  mkdir "$1/upper" "$1/work"
  echo 'nameserver 127.0.0.2' > "$1/upper/resolv.conf"
  echo '127.0.0.1 localhost' > "$1/upper/hosts"
  mount -t overlay overlay -o "lowerdir=/etc,upperdir=$1/upper,workdir=$1/work" /etc
  mkdir -p /etc/kubernetes
  mount -t tmpfs tmpfs /etc/kubernetes
  shift
  exec "$@"`;

/** Runs a script of this folder in namespaces that need no root, with an /etc of its own and no route out. */
export function runIsolated(script: string) {
  const command = [process.execPath, '--import=tsx', join(import.meta.dirname, script)];
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin`, [ISOLATED]: 'true' };
  return startProcess(unshare(), ['-rmn', 'sh', '-ec', ENTER, 'sh', scratch(), ...command], { env, cwd: ROOT });
}
