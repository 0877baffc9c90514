// The ways to run kube-apiserver where an edit of the manifest does not last, or there is no manifest to edit.
import type { V1Pod } from '@kubernetes/client-node';
import { ADDRESS_TYPES_FLAG, KUBELET_CA_FLAG } from '../../inspect/apiserver/apiserver.ts';
import { DEFAULT_HOST_RESOLVER_ADDRESS } from '../../inspect/host-resolver.ts';

const TYPES = 'Hostname,InternalIP,ExternalIP';
const ARGUMENT = `${ADDRESS_TYPES_FLAG}=${TYPES}`;
const RESOLV_CONF = '/etc/kube-apiserver-resolv.conf';
const NO_KUBELET_CA = `yurt-tunnel's certificate names no edge node, so with it --${KUBELET_CA_FLAG} must be empty. No kubelet is then verified.`;

const checkNameserver = (nameserver: string): string =>
  `Check that our DNS answers kube-apiserver's host at ${nameserver}, or use another address of it. If etcd is known ` +
  'by a host name, do not use a ClusterIP: kube-apiserver may then not start after a reboot.';

export interface Advice {
  /** Completes the sentence "It is ...". */
  readonly what: string;
  readonly steps: readonly string[];
}

const MIRROR_POD: Advice = {
  what: 'a copy of a mirror pod, which the kubelet does not read',
  steps: ["  - Run this on each control-plane host, with the file in the kubelet's static-pod folder."],
};

interface Distribution {
  readonly what: string;
  /** All must be in the file's path, or in its text outside comments. */
  readonly signs: readonly RegExp[];
  /** Where to set the flag and the resolver. */
  readonly steps: (nameserver: string) => string[];
}

const resolvConf = (nameserver: string): string =>
  `Write ${RESOLV_CONF}: "nameserver ${nameserver}", then the nameserver and search lines of /etc/resolv.conf, ` +
  'then "options ndots:0 timeout:2".';

/** The kubelet hands the host's file to the cluster's DNS, which must not forward to its own pod's loopback. */
const hostsOwnResolver = (nameserver: string): string =>
  "kube-apiserver uses the host's resolver. First give the kubelet's --resolv-conf a copy of the host's present settings. " +
  `Then put "nameserver ${nameserver}" first in /etc/resolv.conf, with "options ndots:0 timeout:2".`;

const noResolverSetting = (nameserver: string): string =>
  `It has no setting for this pod's resolver. Have the host's DNS send queries for the nodes' names to our DNS (${nameserver}).`;

/** The first that matches counts: RKE2's files mention k3s, and a unit may start any of them. */
const DISTRIBUTIONS: readonly Distribution[] = [
  {
    what: "RKE2's, and RKE2 writes kube-apiserver's manifest anew at each start",
    signs: [/\/rancher\/rke2\/|rancher\/hardened-kubernetes|\brke2(-server\.service| server)/],
    steps: (nameserver) => [
      resolvConf(nameserver),
      `In /etc/rancher/rke2/config.yaml, add "${ARGUMENT}" to kube-apiserver-arg and "${RESOLV_CONF}:/etc/resolv.conf:ro" to ` +
        'kube-apiserver-extra-mount, and set "egress-selector-mode: disabled". Then restart rke2-server.',
    ],
  },
  {
    what: "k3s's, and k3s runs kube-apiserver in its own process",
    signs: [/\/rancher\/k3s\/|\bk3s(\.service|[\s\\]+server)/],
    steps: (nameserver) => [
      hostsOwnResolver(nameserver),
      `In /etc/rancher/k3s/config.yaml, add "${ARGUMENT}" to kube-apiserver-arg, and set "egress-selector-mode: disabled". Then restart k3s.`,
    ],
  },
  {
    what: "k0s's, and k0s runs kube-apiserver as a process on the host",
    signs: [/k0s\.k0sproject\.io|\bk0s(controller\.service| controller)/],
    steps: (nameserver) => [
      hostsOwnResolver(nameserver),
      `In k0s.yaml, set "${ADDRESS_TYPES_FLAG}: ${TYPES}" in spec.api.extraArgs. Konnectivity must be off, or names are resolved by its agents.`,
    ],
  },
  {
    what: "MicroK8s's, and MicroK8s runs kube-apiserver as a process on the host",
    signs: [/\/snap\/microk8s\/|\$\{SNAP_DATA\}/],
    steps: (nameserver) => [
      hostsOwnResolver(nameserver),
      `In /var/snap/microk8s/current/args/kube-apiserver, set --${ARGUMENT}. Then restart MicroK8s.`,
    ],
  },
  {
    what: "Talos's, and Talos writes kube-apiserver's pod from the machine configuration",
    signs: [/talos\.dev\/config-version|\/system\/secrets\/kubernetes\/kube-apiserver/],
    steps: (nameserver) => [
      noResolverSetting(nameserver),
      `Then set "${ADDRESS_TYPES_FLAG}: ${TYPES}" in cluster.apiServer.extraArgs.`,
    ],
  },
  {
    what: "kOps's, and kOps writes kube-apiserver's manifest anew on each host that it starts",
    signs: [/dns\.alpha\.kubernetes\.io\/internal|kops\.k8s\.io|\/kops\/kube-apiserver-healthcheck/],
    steps: (nameserver) => [
      noResolverSetting(nameserver),
      `Then set spec.kubeAPIServer.kubeletPreferredAddressTypes to [${TYPES}] in the cluster spec.`,
    ],
  },
  {
    what: 'a workload of a hosted control plane',
    signs: [/kube-apiserver/, /\bkind"?: *["']?(Deployment|StatefulSet|DaemonSet)\b/],
    steps: () => [
      `Where its pod template is defined, set --${ARGUMENT}, "dnsPolicy: None" and a dnsConfig. List first an address of our ` +
        'DNS that this pod can reach, which is not a loopback address, then its present nameservers and search domains, and the option ndots:0.',
    ],
  },
  {
    what: 'a systemd unit or its settings, so kube-apiserver is a process on the host',
    signs: [/apiserver/i, /^[ \t]*(\[Service\]|KUBE_API\w*=)/m],
    steps: (nameserver) => [
      resolvConf(nameserver),
      `Run "systemctl edit kube-apiserver", and add "BindReadOnlyPaths=${RESOLV_CONF}:/etc/resolv.conf" under [Service].`,
      `Put Hostname first in its --${ADDRESS_TYPES_FLAG}, and restart it.`,
    ],
  },
];

export function isKubeadms({ metadata }: V1Pod): boolean {
  return Object.keys(metadata?.annotations ?? {}).some((key) => key.startsWith('kubeadm.kubernetes.io/'));
}

/** What the file is, and what to set there as lines of a list. Undefined for a plain static pod, such as kubeadm's. */
export function otherDistribution(
  path: string,
  text: string,
  nameserver = DEFAULT_HOST_RESOLVER_ADDRESS,
): Advice | undefined {
  const content = `${path}\n${text.replace(/^[ \t]*#.*/gm, '')}`;
  if (content.includes('kubernetes.io/config.mirror')) return MIRROR_POD;
  const found = DISTRIBUTIONS.find(({ signs }) => signs.every((sign) => sign.test(content)));
  if (!found) return undefined;
  const steps = [checkNameserver(nameserver), ...found.steps(nameserver), NO_KUBELET_CA];
  return { what: found.what, steps: steps.map((step) => `  - ${step}`) };
}
