# Where the tunnel server runs. Everything is installed there, whatever the release's namespace.
namespace: kube-system
# Replaces "tunnel-dns-controller" in the names of the objects.
fullnameOverride: ""
commonLabels: {}

# No image is published: build and push your own, as docs/install.md shows.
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
    memory: 128Mi
  limits:
    memory: 256Mi

# The CoreDNS container that serves the records, and its Service.
dns:
  enabled: true
  image:
    repository: coredns/coredns
    tag: 1.12.1
    digest: ""
    pullPolicy: IfNotPresent
  # Where names under the cluster domain go. Empty for the address of the Service kube-system/kube-dns,
  # or 10.96.0.10 where Helm cannot look that up.
  clusterDNS: ""
  # Where all other names go, as IPs. Empty for the node's resolvers.
  upstreams: []
  # Seconds for which a client may keep a node's address.
  ttl: 5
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
# For both containers. CoreDNS also gets NET_BIND_SERVICE.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# See docs/monitoring.md. The first two need the Prometheus Operator.
monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
    # PromQL label matchers for this install's series. Empty for the labels that the ServiceMonitor sets.
    selector: ""
    # Where you host docs/monitoring.md. Each alert then links to its section.
    runbookUrl: ""
  dashboard:
    enabled: false
    # What Grafana's sidecar looks for on a ConfigMap.
    labels:
      grafana_dashboard: "1"
