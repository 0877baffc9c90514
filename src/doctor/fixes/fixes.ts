// The fixes that several checks give. Commands act on the cluster that was examined, and are safe to paste.
import { resolve } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import { flagName } from '../../config/flags.ts';
import { isKubeadms, KUBEADM_MANIFEST } from '../../inspect/apiserver/apiserver.ts';
import type { DnsServer } from '../../inspect/coredns/dns-servers.ts';
import { badSettings } from '../../inspect/installation.ts';
import type { PodFacts } from '../../inspect/pods/pod-status.ts';
import { objectOf, titleOf, type Workload } from '../../inspect/pods/programs.ts';
import { PRODUCT } from '../../lib/product.ts';
import { PROFILES } from '../../plan/profiles.ts';
import { type Evidence, installedWorkload, isNotInstalled, orElse } from '../evidence/evidence.ts';
import { ourNameservers } from '../evidence/nameservers.ts';

export const INSTALL = `Install ${PRODUCT} with its Helm chart or its manifests (see docs/install.md).`;

/** One word for any POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function kubectl(evidence: Evidence, namespace: string | undefined, ...words: string[]): string {
  const scope = namespace === undefined ? [] : ['-n', namespace];
  return command('kubectl', ...clusterFlags(evidence), ...scope, ...words);
}

export function ourCommand(evidence: Evidence, ...words: string[]): string {
  return command(PRODUCT, ...words, ...clusterFlags(evidence));
}

/** `object` is such as `service/name`. */
export function jsonPatch(evidence: Evidence, namespace: string, object: string, operations: object[]): string {
  return kubectl(evidence, namespace, 'patch', object, '--type=json', '-p', JSON.stringify(operations));
}

export function inCorefile({ workload, corefileName }: DnsServer): string {
  return `in ConfigMap ${workload.namespace}/${corefileName}`;
}

/** For a workload that lacks pods, or for one of its pods that is not ready. */
export function startPods(evidence: Evidence, workload: Workload, pod?: PodFacts): string {
  const { namespace, replicas } = workload;
  if (replicas === 0) return kubectl(evidence, namespace, 'scale', objectOf(workload), '--replicas=1');
  const object = pod ? `pod/${pod.name}` : objectOf(workload);
  const words = pod?.crashed ? ['logs', object, '-c', pod.crashed, '--previous'] : ['describe', object];
  return (
    correctSettings(evidence, workload) ?? `Correct that. For details, run: ${kubectl(evidence, namespace, ...words)}`
  );
}

/** For a write that the controller should have made. */
export function restartController(evidence: Evidence): string {
  const workload = installedWorkload(evidence);
  if (!workload) return 'Run the controller with these settings. If it runs, read its log.';
  if (orElse(evidence.deniedRights, undefined)?.needed.length)
    return 'First give the controller the rights that it lacks.';
  return (
    correctSettings(evidence, workload) ??
    kubectl(evidence, workload.namespace, 'rollout', 'restart', objectOf(workload))
  );
}

/** Where this is the controller, and it has a value that it refuses. */
function correctSettings(evidence: Evidence, workload: Workload): string | undefined {
  const installation = orElse(evidence.installation, undefined);
  const bad = installation && titleOf(installation.workload) === titleOf(workload) ? badSettings(installation) : [];
  if (bad.length === 0) return undefined;
  return `Correct ${bad.join(', ')} in ${titleOf(workload)}: the controller refuses the value, and exits.`;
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
  if (isNotInstalled(evidence)) return `${INSTALL} Then run doctor again.`;
  // That command takes no turn among the agents, and could restart a second kube-apiserver.
  if (evidence.settings.wiringConfigmap !== undefined) {
    return `The agents do the wiring. See what they wait for, with: ${ourCommand(evidence, 'status')}`;
  }
  const [nameserver] = orElse(() => ourNameservers(evidence), []);
  if (nameserver === undefined) return 'First have a CoreDNS serve the records. Then run doctor again.';
  const host = pod?.spec?.nodeName ?? 'each control-plane host';
  const run = (manifest: string): string =>
    `${host}, run: ${command(PRODUCT, 'setup', 'apiserver', '--manifest', manifest, '--nameserver', nameserver, ...flags, '--write')}`;
  const example = pod ?? orElse(evidence.apiServers, [])[0];
  if (!example) return `Without kubeadm, see docs/setup.md. With it, on ${run(KUBEADM_MANIFEST)}`;
  if (isKubeadms(example)) return `On ${run(KUBEADM_MANIFEST)}`;
  return `This is not kubeadm's kube-apiserver, so see docs/setup.md. If you may edit its manifest FILE on ${run('FILE')}`;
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
