// The fixes that several checks give. Commands act on the cluster that was examined, and are safe to paste.
import { resolve } from 'node:path';
import { flagName } from '../../../config/flags.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { PROFILES } from '../../../plan/profiles.ts';
import { KUBEADM_MANIFEST } from '../../../topology/apiserver.ts';
import { objectOf, type Workload } from '../../../topology/programs.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';

export const INSTALL = `Install ${PRODUCT} with its Helm chart or its manifests (see docs/install.md).`;

/** One word for any POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function kubectl(evidence: Evidence, namespace: string | undefined, ...words: string[]): string {
  const scope = namespace === undefined ? [] : ['-n', namespace];
  return command('kubectl', ...clusterFlags(evidence), ...scope, ...words);
}

/** `object` is such as `service/name`. */
export function jsonPatch(evidence: Evidence, namespace: string, object: string, operations: object[]): string {
  return kubectl(evidence, namespace, 'patch', object, '--type=json', '-p', JSON.stringify(operations));
}

export function restart(evidence: Evidence, workload: Workload): string {
  return kubectl(evidence, workload.namespace, 'rollout', 'restart', objectOf(workload));
}

/** For a workload that has no working pod. */
export function startPods(evidence: Evidence, workload: Workload): string {
  const { namespace, replicas, selector } = workload;
  if (replicas === 0) return kubectl(evidence, namespace, 'scale', objectOf(workload), '--replicas=1');
  return `Find out why its pods are failing: ${kubectl(evidence, namespace, 'describe', 'pods', '-l', selector)}`;
}

/** For a write that the controller should have made. */
export function restartController(evidence: Evidence): string {
  const workload = orElse(evidence.installation, undefined)?.workload;
  return workload ? restart(evidence, workload) : 'Run the controller with these settings; if it runs, read its log.';
}

export function setupCoreDns(evidence: Evidence, workload: Workload): string {
  const { settings } = evidence;
  const defaults = { namespace: 'kube-system', profile: 'yurt-tunnel', ...PROFILES[settings.profile] };
  const flags = (['namespace', 'profile', 'recordsConfigmap', 'recordsKey'] as const)
    .filter((key) => settings[key] !== defaults[key])
    .map((key) => `${flagName(key)}=${settings[key]}`);
  return command(PRODUCT, 'setup', 'coredns', ...clusterFlags(evidence), ...flags, `--workload=${objectOf(workload)}`);
}

/** It runs on another machine, so it is given the nameserver and needs no kubeconfig. */
export function setupApiServer(host: string | undefined, nameserver: string | undefined, ...flags: string[]): string {
  const words = ['--manifest', KUBEADM_MANIFEST, ...(nameserver ? ['--nameserver', nameserver] : []), ...flags];
  return `On ${host ?? 'each control-plane host'}, run: ${command(PRODUCT, 'setup', 'apiserver', ...words, '--write')}`;
}

function clusterFlags({ options: { kubeconfig, context } }: Evidence): string[] {
  return [
    ...(kubeconfig === undefined ? [] : [`--kubeconfig=${resolve(kubeconfig)}`]),
    ...(context === undefined ? [] : [`--context=${context}`]),
  ];
}

function command(...words: string[]): string {
  return words.map(shellWord).join(' ');
}
