// The fixes that several checks give. Commands act on the cluster that was examined, and are safe to paste.
import { resolve } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import { flagName } from '../../config/flags.ts';
import { isKubeadms, KUBEADM_MANIFEST } from '../../inspect/apiserver/apiserver.ts';
import { objectOf, type Workload } from '../../inspect/pods/programs.ts';
import { PRODUCT } from '../../lib/product.ts';
import { PROFILES } from '../../plan/profiles.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { ourNameservers } from '../evidence/nameservers.ts';
import type { ExaminedNode } from '../evidence/nodes.ts';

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

/** Whether there is no Deployment of ours, and no sign that the controller runs elsewhere. */
export function isNotInstalled({ installation, lease, settings }: Evidence): boolean {
  const runs = (): boolean => !settings.leaderElect || (lease().renewed && lease().manager === PRODUCT);
  return orElse(() => installation() === undefined && !runs(), false);
}

/** For a write that the controller should have made. */
export function restartController(evidence: Evidence): string {
  if (isNotInstalled(evidence)) return INSTALL;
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
export function setupApiServer(evidence: Evidence, pod: V1Pod | undefined, ...flags: string[]): string {
  const [nameserver] = orElse(() => ourNameservers(evidence), []);
  const host = pod?.spec?.nodeName ?? 'each control-plane host';
  const setup = (manifest: string): string =>
    command(
      PRODUCT,
      'setup',
      'apiserver',
      '--manifest',
      manifest,
      ...(nameserver ? ['--nameserver', nameserver] : []),
      ...flags,
      '--write',
    );
  if (isNotInstalled(evidence)) return `${INSTALL} Do that first, and then run doctor again.`;
  if (nameserver === undefined) return `Fix dns-config first. Then on ${host}, run: ${setup(KUBEADM_MANIFEST)}`;
  const example = pod ?? orElse(evidence.apiServers, [])[0];
  const run = `${host}, run: ${setup(KUBEADM_MANIFEST)}`;
  if (!example) return `Without kubeadm, see docs/setup.md. With it, on ${run}`;
  if (isKubeadms(example)) return `On ${run}`;
  return `This is not kubeadm's kube-apiserver: see docs/setup.md for your distribution. If you may edit its manifest FILE on ${host}, run: ${setup('FILE')}`;
}

export function overrideHostname({ name }: ExaminedNode): string {
  return `Start the kubelet of ${name} with --hostname-override=${name}.`;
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
