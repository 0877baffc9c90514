# Rendered from deploy/chart by `npm run manifests`. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "tunnel-dns-controller"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tunnel-dns-controller
      app.kubernetes.io/instance: "tunnel-dns-controller"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "tunnel-dns-controller"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "tunnel-dns-controller-corefile"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
data:
  Corefile: |
    # Node names come first, whatever their domain. Nothing is cached, so a name answers as soon as it exists.
    .:1053 {
        errors
        # Closes at SIGTERM. kube-proxy moves UDP flows off a pod only once it is not ready.
        ready :8181
        # The default port, 8080, is the controller's.
        health :8082 {
            # Keeps answering until the flows have moved.
            lameduck 10s
        }
        prometheus :9153
        hosts /run/tunnel-dns/hosts {
            ttl 5
            reload 50ms
            # The tunnel's address has thousands of names.
            no_reverse
            fallthrough
        }
        forward . 127.0.0.1:1054 {
            # Limits a forwarding loop. The loop plugin would exit, and then no node name would resolve.
            max_concurrent 500
        }
    }

    # All other names are routed here, so that the hosts file is loaded only once.
    cluster.local:1054 in-addr.arpa:1054 ip6.arpa:1054 {
        bind 127.0.0.1
        errors
        forward . 10.96.0.10
    }
    .:1054 {
        bind 127.0.0.1
        errors
        forward . /etc/resolv.conf
    }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tunnel-dns-controller"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tunnel-dns-controller"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "tunnel-dns-controller"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tunnel-dns-controller"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["yurt-tunnel-server-cfg"]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    resourceNames: ["x-tunnel-server-internal-svc"]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["yurt-tunnel-nodes"]
    verbs: [list, watch, patch]
  # To report a tunnel with no server, and a kube-apiserver that asks a nameserver which is gone.
  - apiGroups: [""]
    resources: [endpoints]
    resourceNames: ["x-tunnel-server-internal-svc"]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
  # RBAC cannot limit a create to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["tunnel-dns-controller"]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tunnel-dns-controller-node-events"
  namespace: "default"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tunnel-dns-controller-apiserver-pods"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tunnel-dns-controller"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tunnel-dns-controller"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tunnel-dns-controller-node-events"
  namespace: "default"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tunnel-dns-controller-node-events"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tunnel-dns-controller-apiserver-pods"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tunnel-dns-controller-apiserver-pods"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller"
    namespace: "kube-system"
---
apiVersion: v1
kind: Service
metadata:
  name: "tunnel-dns"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: dns
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/instance: "tunnel-dns-controller"
  ports:
    - name: dns
      port: 53
      protocol: UDP
      targetPort: dns
    - name: dns-tcp
      port: 53
      protocol: TCP
      targetPort: dns-tcp
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "tunnel-dns-controller"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/instance: tunnel-dns-controller
      app.kubernetes.io/name: tunnel-dns-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: tunnel-dns-controller
        app.kubernetes.io/name: tunnel-dns-controller
        app.kubernetes.io/version: 0.2.0
      annotations:
        checksum/corefile: 8d07a33acda9dfdf241327f0346298528849d4ea2d486db00a31ab0b2fbca0a1
        kubectl.kubernetes.io/default-container: controller
    spec:
      serviceAccountName: "tunnel-dns-controller"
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
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: openyurt.io/is-edge-worker
                operator: NotIn
                values:
                - "true"
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
      - key: CriticalAddonsOnly
        operator: Exists
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: tunnel-dns-controller
              app.kubernetes.io/name: tunnel-dns-controller
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      containers:
        - name: controller
          image: "tunnel-dns-controller:0.2.0"
          imagePullPolicy: IfNotPresent
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 10
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            timeoutSeconds: 5
            failureThreshold: 6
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
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: hosts
              mountPath: /run/tunnel-dns
          args:
            - --namespace=kube-system
            - "--cluster-domain=cluster.local"
            - "--discover-protected-names=true"
            - "--dns-sync-period=10m"
            - "--edge-selector=openyurt.io/is-edge-worker=true"
            - "--hostname-aliases=safe"
            - "--insecure-port=10264"
            - "--leader-elect=true"
            - "--leader-elect-lease-duration=15s"
            - "--leader-elect-renew-deadline=10s"
            - "--leader-elect-retry-period=2s"
            - "--log-format=json"
            - "--log-level=info"
            - "--node-address-types=InternalIP,ExternalIP"
            - "--profile=yurt-tunnel"
            - "--secure-port=10263"
            - "--sync-ports=true"
            - "--tunnel-address=cluster-ip"
            - --hosts-file=/run/tunnel-dns/hosts
          # Before Kubernetes 1.20, a server-side apply needs each port's protocol.
          ports:
            - { name: metrics, containerPort: 8080, protocol: TCP }
            - { name: probes, containerPort: 8081, protocol: TCP }
        - name: coredns
          image: "coredns/coredns:1.14.7"
          imagePullPolicy: IfNotPresent
          args: [-conf, /etc/coredns/Corefile]
          resources:
            limits:
              memory: 170Mi
            requests:
              cpu: 20m
              memory: 48Mi
          # From 1.11 the official binary has the file capability NET_BIND_SERVICE, and cannot start without it, on any port.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - NET_BIND_SERVICE
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: hosts
              mountPath: /run/tunnel-dns
              readOnly: true
            - name: corefile
              mountPath: /etc/coredns
              readOnly: true
          ports:
            - { name: dns, containerPort: 1053, protocol: UDP }
            - { name: dns-tcp, containerPort: 1053, protocol: TCP }
            - { name: dns-ready, containerPort: 8181, protocol: TCP }
            - { name: dns-health, containerPort: 8082, protocol: TCP }
            - { name: dns-metrics, containerPort: 9153, protocol: TCP }
          readinessProbe:
            httpGet:
              path: /ready
              port: dns-ready
            # It has to fail well within the Corefile's lameduck.
            periodSeconds: 1
            failureThreshold: 3
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /health
              port: dns-health
            timeoutSeconds: 5
            failureThreshold: 6
      volumes:
        # In memory, so that a full disk on the node cannot stop the records.
        - name: hosts
          emptyDir:
            medium: Memory
            sizeLimit: 32Mi
        - name: corefile
          configMap:
            name: tunnel-dns-controller-corefile
