# Rendered from deploy/chart by `npm run manifests`. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "tunnel-dns-controller-agent"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tunnel-dns-controller-agent"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [nodes, services]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tunnel-dns-controller-agent"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "tunnel-dns-controller-agent"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller-agent"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tunnel-dns-controller-agent"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["tunnel-dns-controller-wiring"]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["tunnel-dns-controller-wiring-helm-run"]
    verbs: [get]
  # The chart does not make the Lease, since Argo CD leaves that kind out.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["tunnel-dns-controller-wiring"]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tunnel-dns-controller-wiring"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups:
    - ""
    resourceNames:
    - tunnel-dns-controller-wiring
    resources:
    - configmaps
    verbs:
    - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tunnel-dns-controller-agent"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tunnel-dns-controller-agent"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller-agent"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tunnel-dns-controller-wiring"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tunnel-dns-controller-wiring"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller"
    namespace: "kube-system"
---
# The agents keep their reports here, each under the name of its Node.
apiVersion: v1
kind: ConfigMap
metadata:
  name: "tunnel-dns-controller-wiring"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
  annotations:
    tunnel-dns-controller/wiring: auto
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "tunnel-dns-controller-agent"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-agent
    app.kubernetes.io/version: 0.2.0
spec:
  updateStrategy:
    type: RollingUpdate
    # Nothing depends on a running agent, and a host that is down must not keep a new mode from the others.
    rollingUpdate:
      maxUnavailable: 100%
  selector:
    matchLabels:
      app.kubernetes.io/name: tunnel-dns-controller-agent
      app.kubernetes.io/instance: "tunnel-dns-controller"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: tunnel-dns-controller
        app.kubernetes.io/name: tunnel-dns-controller-agent
        app.kubernetes.io/version: 0.2.0
      annotations:
        kubectl.kubernetes.io/default-container: agent
    spec:
      serviceAccountName: "tunnel-dns-controller-agent"
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
            - matchExpressions:
              - key: node-role.kubernetes.io/master
                operator: Exists
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations:
      - operator: Exists
      # The node's resolvers, so that nothing here waits for the cluster's DNS.
      dnsPolicy: Default
      # A Service named tunnel-dns would add TUNNEL_DNS_* variables, which look like settings.
      enableServiceLinks: false
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      hostAliases:
        - hostnames:
          - kubernetes.default.svc
          ip: 127.0.0.1
      initContainers:
        # The kubelet starts no container until this file exists, so no folder is made on a host with no static pod.
        - name: find-static-pod
          image: "tunnel-dns-controller:0.2.0"
          imagePullPolicy: IfNotPresent
          args: [--version]
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 100Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - { name: static-pod, mountPath: /host/static-pod, readOnly: true }
      containers:
        - name: agent
          image: "tunnel-dns-controller:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --namespace=kube-system
            - --wiring-configmap=tunnel-dns-controller-wiring
            - --nameserver=127.0.10.53
            - --manifest=/etc/kubernetes/manifests/kube-apiserver.yaml
            - --kubeadm-patches=/etc/kubernetes/patches
            - --resolv-conf=/host/resolv.conf
            - --hosts-file=/host/hosts
            - --quiet-period=300s
            - --timeout=300s
            - --cluster-domain=cluster.local
            - --log-format=json
            - --log-level=info
          env:
            - { name: TUNNEL_DNS_WIRING, value: auto }
            - { name: TUNNEL_DNS_RETRY, value: "0" }
            - { name: TUNNEL_DNS_NODE, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            - name: KUBERNETES_SERVICE_HOST
              value: kubernetes.default.svc
            - name: KUBERNETES_SERVICE_PORT
              value: "6443"
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 100Mi
          # Root owns the manifest, and an owner needs no capability.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsGroup: 0
            runAsNonRoot: false
            runAsUser: 0
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # At the host's own paths, which the journal of a change shares with `setup apiserver`.
            - { name: backups, mountPath: /etc/kubernetes/tunnel-dns-controller-backups }
            - { name: manifests, mountPath: /etc/kubernetes/manifests }
            - { name: patches, mountPath: /etc/kubernetes/patches }
            # The pod's own two files are copies, and its nameservers are the kubelet's choice.
            - { name: resolv-conf, mountPath: /host/resolv.conf, readOnly: true }
            - { name: hosts, mountPath: /host/hosts, readOnly: true }
      # An agent that is told to stop first finishes its wait, and any restore.
      terminationGracePeriodSeconds: 630
      volumes:
        - { name: static-pod, hostPath: { path: /etc/kubernetes/manifests/kube-apiserver.yaml, type: File } }
        # With no type, a missing folder is made only when the container starts.
        - { name: backups, hostPath: { path: /etc/kubernetes/tunnel-dns-controller-backups } }
        - { name: manifests, hostPath: { path: /etc/kubernetes/manifests } }
        - { name: patches, hostPath: { path: /etc/kubernetes/patches } }
        - { name: resolv-conf, hostPath: { path: /etc/resolv.conf, type: File } }
        - { name: hosts, hostPath: { path: /etc/hosts, type: File } }
