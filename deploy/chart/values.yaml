# As a dependency, the chart also accepts `enabled`, for the parent's `condition`, and uses `global.imagePullSecrets`.

# Where everything is installed, whatever the release's namespace, and where the tunnel's Service and ConfigMap are read.
# yurt-tunnel and Raven keep those in kube-system, so change it only for a tunnel of your own.
namespace: kube-system
# Replaces "tunnel-dns-controller" in the names of the objects.
fullnameOverride: ""
# The pods' app.kubernetes.io/instance label, which is part of a selector and so can never change. Empty for the
# release's name. Set it to take over objects that were rendered under another name.
instanceOverride: ""
commonLabels: {}

# No image is published: build and push your own, as the README shows.
image:
  repository: tunnel-dns-controller
  # Empty for the chart's appVersion.
  tag: ""
  # Takes precedence over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each key is a flag of the controller (docs/reference.md): dnsSyncPeriod is --dns-sync-period.
# The RBAC rules follow these values.
controller:
  # yurt-tunnel or raven. It sets the names that are left empty below.
  profile: yurt-tunnel
  recordsConfigmap: ""
  recordsKey: ""
  tunnelService: ""
  tunnelConfig: ""
  # What edge nodes resolve to: cluster-ip, load-balancer, or a list of IPs.
  tunnelAddress: cluster-ip
  # If you change this, change `affinity` to match.
  edgeSelector: openyurt.io/is-edge-worker=true
  nodeAddressTypes: [InternalIP, ExternalIP]
  hostnameAliases: safe
  clusterDomain: cluster.local
  # Names that no node may take, such as [registry, "*.infra.example"].
  protectedNames: []
  # Also protects the hosts in kube-apiserver's flags and in webhook URLs.
  # It grants the right to read every pod in kube-system, and the webhook configurations.
  discoverProtectedNames: true
  # Fixed records to publish, such as {ip: 192.0.2.1, hostnames: [api.example]}.
  hostAliases: []
  dnsSyncPeriod: 10m
  syncPorts: true
  securePort: 10263
  insecurePort: 10264
  # Labels of the pods that mount the records, such as k8s-app=kube-dns.
  # Setting it grants the right to patch every pod in the namespace.
  refreshPods: ""
  leaderElect: true
  leaderElectLeaseDuration: 15s
  leaderElectRenewDeadline: 10s
  leaderElectRetryPeriod: 2s
  leaderElectResourceName: ""
  logLevel: info
  logFormat: json

# For the controller's container. The RBAC rules do not follow these.
extraArgs: []
extraEnv: []
resources:
  requests:
    cpu: 20m
    memory: 100Mi
  limits:
    memory: 256Mi

# The CoreDNS container that serves the records, and its Service.
dns:
  enabled: true
  image:
    repository: coredns/coredns
    # Not 1.14.5 or 1.14.6, whose hosts plugin passes some queries for a node's name on to other servers.
    tag: 1.14.7
    digest: ""
    pullPolicy: IfNotPresent
  # Where names under the cluster domain go. Empty for the address of the Service kube-system/kube-dns,
  # or 10.96.0.10 where Helm cannot look that up.
  clusterDNS: ""
  # Where all other names go, as IPs. Empty for the node's resolvers.
  upstreams: []
  # Seconds for which a client may keep a node's address.
  ttl: 5
  # Logs every query.
  queryLog: false
  service:
    name: tunnel-dns
    # Pin it if kube-apiserver uses this Service. Otherwise a reinstall changes the address.
    clusterIP: ""
    annotations: {}
  resources:
    requests:
      cpu: 20m
      memory: 48Mi
    limits:
      memory: 170Mi

# An agent on each control-plane host, which edits kube-apiserver's static pod. See docs/setup.md.
apiserver:
  # manual: no agent. You run `setup apiserver` on each host.
  # auto: turns the host resolver on, and keeps kube-apiserver wired to it. This restarts kube-apiserver, one host at a
  #   time, and the agent's write access to the static pods is as good as root on those hosts.
  # undo: takes our changes out again. Do this before you uninstall.
  wiring: manual
  # How long the static pods must have been unchanged before a write. kubeadm waits up to 5 minutes for each that it replaces.
  quietPeriod: 5m
  # How long the new kube-apiserver may take to be ready, before the old manifest is restored.
  timeout: 5m
  # Raise it to have the agents try again where they have given up.
  retry: 0
  # remove or keep, for a kube-apiserver with --kubelet-certificate-authority. Without a choice, such a host is refused.
  kubeletCa: ""
  manifest: /etc/kubernetes/manifests/kube-apiserver.yaml
  # The folder that you give to kubeadm's --patches.
  kubeadmPatches: /etc/kubernetes/patches
  serviceAccount:
    create: true
    # Empty for the name of the agent's DaemonSet.
    name: ""
    annotations: {}
  podAnnotations: {}
  podLabels: {}

# A resolver for kube-apiserver on each control-plane host: two DaemonSets on the host's network, CoreDNS and the writer
# of its records. They share the images, `controller`, `extraArgs`, `extraEnv`, `hostAliases`, the resources, the
# security contexts, `dns.ttl` and `dns.queryLog`.
hostResolver:
  enabled: false
  # A loopback address that nothing else on the host uses. DNS is served there, on port 53.
  address: 127.0.10.53
  # The folder on each host that keeps the last records. Each release has a folder of its own below it.
  recordsPath: /var/lib/tunnel-dns-controller
  # Runs CoreDNS as root, which port 53 needs under Docker, or with a CoreDNS image older than 1.11.
  runAsRoot: false
  # Serves both metrics ports on all of the host's addresses, without authentication.
  exposeMetrics: false
  ports:
    metrics: 10531
    probes: 10532
    dnsMetrics: 10533
    dnsHealth: 10534
  # The host's own kube-apiserver. With an empty address, the pod uses the `kubernetes` Service, and so needs kube-proxy.
  apiServer:
    address: 127.0.0.1
    port: 6443
  # It only reads, so it cannot be the Deployment's.
  serviceAccount:
    create: true
    # Empty for the name of CoreDNS's DaemonSet.
    name: ""
    annotations: {}
  podAnnotations: {}
  podLabels: {}

# For the Deployment's pods. No policy applies to the host resolver, which is on the host's network.
networkPolicy:
  enabled: false
  # NetworkPolicy peers; empty for everyone. kube-apiserver is on its host's network, so it needs an ipBlock.
  dnsFrom: []
  metricsFrom: []
  # Egress rules; empty for no limit. They must allow the API server, the cluster's DNS and `dns.upstreams`.
  egress: []

serviceAccount:
  create: true
  # Empty for the name of the Deployment.
  name: ""
  annotations: {}
rbac:
  create: true

replicaCount: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}
# For the pod's own /etc/hosts: an API server whose name the node's DNS does not know.
hostAliases: []

nodeSelector:
  kubernetes.io/os: linux
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - key: openyurt.io/is-edge-worker
              operator: NotIn
              values: ["true"]
# In many edge clusters the control plane's nodes are the only ones in the cloud.
tolerations:
  - key: node-role.kubernetes.io/control-plane
    effect: NoSchedule
  - key: node-role.kubernetes.io/master
    effect: NoSchedule
  - key: CriticalAddonsOnly
    operator: Exists
# A constraint with no labelSelector selects the controller's pods.
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
# For every container. CoreDNS also gets NET_BIND_SERVICE.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Runs `doctor` on a schedule and as `helm test`, with alerts. See docs/monitoring.md.
doctor:
  # It grants the right to read the logs of the pods in kube-system, and to port-forward to the pods in `namespace`.
  enabled: false
  schedule: "*/15 * * * *"
  serviceAccount:
    create: true
    # Empty for the name of the CronJob.
    name: ""
    annotations: {}

# See docs/monitoring.md. The first two need the Prometheus Operator. An empty namespace means `namespace` above.
monitoring:
  serviceMonitor:
    enabled: false
    namespace: ""
    labels: {}
    interval: 30s
    # If these change `job` or `namespace`, set `alerts.selector` to match.
    relabelings: []
    metricRelabelings: []
  alerts:
    enabled: false
    namespace: ""
    # On the PrometheusRule object.
    labels: {}
    # On every alert, such as {team: edge}.
    ruleLabels: {}
    # For single alerts, such as {TunnelDNSProblem: {labels: {severity: info}}, TunnelDNSNoLeader: {enabled: false}}.
    rules: {}
    # PromQL label matchers for the Deployment's series. Empty for the labels that the ServiceMonitor sets.
    selector: ""
    # Where you host docs/monitoring.md. Each alert then links to its section.
    runbookUrl: ""
  dashboard:
    enabled: false
    namespace: ""
    # What Grafana's sidecar looks for on a ConfigMap.
    labels:
      grafana_dashboard: "1"
