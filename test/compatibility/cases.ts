// What both the last release and today's build are given. After a change here, record the fixtures again.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import {
  cloudNode,
  configMap,
  edgeNode,
  recordsConfigMap,
  trusted,
  tunnelConfig,
  tunnelService,
} from '../support/objects.ts';
import { K3S_COREFILE, KUBEADM_COREFILE } from '../support/wiring/corefiles.ts';

export const COMMANDS = ['run', 'plan', 'doctor', 'setup apiserver', 'setup coredns'];

export const INPUTS = [
  tunnelService(),
  tunnelConfig({ 'http-proxy-ports': '9100', 'https-proxy-ports': '9443,none' }),
  cloudNode('cloud-1', '127.1.0.1', 'fd00::1', ['ExternalIP', '127.2.0.1']),
  cloudNode('no-address'),
  trusted(edgeNode('edge-1', '127.168.1.2', ['Hostname', 'edge-1.site.example'])),
  edgeNode('edge-2', '127.168.1.3', ['Hostname', 'other.example']),
];

const OUTDATED = [
  ...INPUTS,
  recordsConfigMap('127.1.0.9\tcloud-1\n127.1.0.9\tgone'),
  tunnelService({ ports: [9100, 9200].map((port) => ({ name: `dnat-${port}`, port, targetPort: 1 })) }),
];

/** The objects and flags of a `plan --from -`. */
export const PLANS: Record<string, [object[], Record<string, string>]> = {
  'the defaults': [OUTDATED, {}],
  'no change': [[tunnelService(), recordsConfigMap('')], {}],
  'no tunnel address': [INPUTS.slice(1), {}],
  'an immutable output': [[...INPUTS, recordsConfigMap('', { immutable: true })], {}],
  raven: [
    [
      ...INPUTS,
      tunnelService({ clusterIP: '127.96.0.11' }, 'x-raven-proxy-internal-svc'),
      configMap('raven-cfg', { 'enable-l7-proxy': 'true' }),
    ],
    { profile: 'raven' },
  ],
  'other records': [
    OUTDATED,
    {
      'tunnel-address': '127.3.0.1,fd00::3',
      'node-address-types': 'ExternalIP,InternalIP',
      'hostname-aliases': 'all',
      'cluster-domain': 'site.example',
      'host-alias': '127.4.0.1=api.example,api',
      'records-key': 'other',
      'secure-port': '443',
      'insecure-port': '80',
    },
  ],
  'protected names': [OUTDATED, { 'protected-names': 'edge-2' }],
  'other objects': [
    OUTDATED,
    {
      'edge-selector': 'openyurt.io/is-edge-worker in (false,no)',
      'records-configmap': 'a',
      'tunnel-service': 'b',
      'sync-ports': 'false',
    },
  ],
};

const KUBEADM = readFileSync(new URL('../fixtures/kube-apiserver.yaml', import.meta.url), 'utf8');
const SEARCHING = 'nameserver 127.0.0.53\nsearch corp.example svc.cluster.local\noptions rotate';
const OWN_DNS = `
  dnsPolicy: "None"  # ours
  dnsConfig: {nameservers: ['127.0.0.7'], searches: [own.example], options: [{name: rotate}]}
  hostNetwork: true`;

export const MANIFESTS: Record<string, { text: string; resolvConf: string; args?: string[] }> = {
  kubeadm: { text: KUBEADM, resolvConf: 'nameserver 127.0.0.53' },
  'search domains': { text: KUBEADM, resolvConf: SEARCHING },
  'a BOM, CRLF and a comment': { text: `\ufeff# Ours\n${KUBEADM}`.replaceAll('\n', '\r\n'), resolvConf: SEARCHING },
  JSON: { text: JSON.stringify(parse(KUBEADM), null, 2), resolvConf: SEARCHING },
  'DNS settings of its own': { text: KUBEADM.replace('\n  hostNetwork: true', OWN_DNS), resolvConf: SEARCHING },
  'a kubelet CA, and no address types': {
    text: KUBEADM.replace(
      /--kubelet-preferred-address-types=.*/,
      '"--kubelet-certificate-authority=/ca.crt"  # strict',
    ),
    resolvConf: SEARCHING,
    args: ['--kubelet-ca=remove'],
  },
};

/** Of the manifests. */
export const KUBEADM_PATCHES = ['search domains', 'a kubelet CA, and no address types'];

export const COREFILES: Record<string, string> = {
  kubeadm: KUBEADM_COREFILE,
  k3s: K3S_COREFILE,
  'CRLF and a narrower zone': `${K3S_COREFILE}site.example:53 {\n  forward . 127.0.0.7\n}\n`.replaceAll('\n', '\r\n'),
};

const LABELS = { team: 'edge' };
const ALIASES = [{ ip: '127.4.0.1', hostnames: ['api.example'] }];
const PEER = { ipBlock: { cidr: '127.5.0.0/16' } };
const RELABELINGS = [{ action: 'labeldrop', regex: 'pod' }];
const RESOURCES = { requests: { cpu: '1', memory: '1Gi' }, limits: { memory: '2Gi' } };

export const CHART_VALUES: Record<string, object> = {
  'the defaults': {},
  'the optional parts off': {
    dns: { enabled: false },
    rbac: { create: false },
    serviceAccount: { create: false, name: 'mine' },
    podDisruptionBudget: { enabled: false },
    controller: { syncPorts: false, leaderElect: false },
  },
  'the host resolver': { hostResolver: { enabled: true } },
  'everything set': {
    namespace: 'edge',
    fullnameOverride: 'edge-dns',
    instanceOverride: 'edge',
    commonLabels: LABELS,
    image: { repository: 'mine/controller', tag: 'v1', digest: `sha256:${'a'.repeat(64)}`, pullPolicy: 'Never' },
    imagePullSecrets: [{ name: 'pull' }],
    controller: {
      profile: 'raven',
      recordsConfigmap: 'records',
      recordsKey: 'hosts',
      tunnelService: 'tunnel',
      tunnelConfig: 'config',
      tunnelAddress: ['127.3.0.1', 'fd00::3'],
      edgeSelector: 'site',
      nodeAddressTypes: ['ExternalIP'],
      hostnameAliases: 'all',
      clusterDomain: 'site.example',
      hostAliases: ALIASES,
      protectedNames: ['db.example'],
      discoverProtectedNames: false,
      dnsSyncPeriod: 90,
      securePort: 443,
      insecurePort: 80,
      refreshPods: 'k8s-app=kube-dns',
      leaderElectLeaseDuration: '1m',
      leaderElectRenewDeadline: '40s',
      leaderElectRetryPeriod: '5s',
      leaderElectResourceName: 'lease',
      logLevel: 'debug',
      logFormat: 'text',
    },
    extraArgs: ['--log-level=warn'],
    extraEnv: [{ name: 'TZ', value: 'UTC' }],
    resources: RESOURCES,
    dns: {
      image: { repository: 'mine/coredns', tag: 'v2', pullPolicy: 'Always' },
      clusterDNS: '127.96.0.2',
      upstreams: ['127.0.0.7'],
      ttl: 7,
      queryLog: true,
      service: { name: 'dns', clusterIP: '127.96.0.53', annotations: LABELS },
      resources: RESOURCES,
    },
    hostResolver: {
      enabled: true,
      address: '127.0.10.54',
      runAsRoot: true,
      exposeMetrics: true,
      ports: { metrics: 2001, probes: 2002, dnsMetrics: 2003, dnsHealth: 2004 },
      apiServer: { address: '127.0.0.9', port: 443 },
      serviceAccount: { name: 'host', annotations: LABELS },
      podAnnotations: LABELS,
      podLabels: { tier: 'host' },
    },
    networkPolicy: { enabled: true, dnsFrom: [PEER], metricsFrom: [PEER], egress: [{ to: [PEER] }] },
    serviceAccount: { name: 'mine', annotations: LABELS },
    replicaCount: 3,
    podDisruptionBudget: { maxUnavailable: '50%' },
    priorityClassName: 'high',
    podAnnotations: LABELS,
    podLabels: { tier: 'dns' },
    hostAliases: ALIASES,
    nodeSelector: LABELS,
    affinity: { podAffinity: {} },
    tolerations: [{ operator: 'Exists' }],
    topologySpreadConstraints: [{ topologyKey: 'zone', maxSkew: 2, whenUnsatisfiable: 'DoNotSchedule' }],
    podSecurityContext: { runAsUser: 1000 },
    securityContext: { runAsGroup: 1000 },
    monitoring: {
      serviceMonitor: {
        enabled: true,
        labels: { a: 'b' },
        interval: '1m',
        namespace: 'watch',
        relabelings: RELABELINGS,
        metricRelabelings: RELABELINGS,
      },
      alerts: {
        enabled: true,
        labels: { c: 'd' },
        selector: 'job="dns"',
        runbookUrl: 'https://runbook.example',
        namespace: 'watch',
        ruleLabels: LABELS,
        rules: { TunnelDNSNoLeader: { enabled: false } },
      },
      dashboard: { enabled: true, labels: { e: 'f' }, namespace: 'watch' },
    },
  },
};
