# Rendered from deploy/chart by `npm run manifests`. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "tunnel-dns-controller-host-resolver"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "tunnel-dns-controller-host-resolver"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
data:
  Corefile: |
    # Only the records. Any other name gets SERVFAIL, and the client goes on to its next nameserver.
    .:53 {
        bind 127.0.10.53
        # Follows its ConfigMap, so that a change here needs no new pod.
        reload 10s
        errors
        health 127.0.10.53:10534
        prometheus 127.0.10.53:10533
        hosts /run/tunnel-dns/hosts {
            ttl 5
            reload 50ms
            # The tunnel's address has thousands of names.
            no_reverse
        }
    }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tunnel-dns-controller-host-resolver"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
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
  name: "tunnel-dns-controller-host-resolver"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "tunnel-dns-controller-host-resolver"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller-host-resolver"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tunnel-dns-controller-host-resolver"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [services]
    resourceNames: ["x-tunnel-server-internal-svc"]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tunnel-dns-controller-host-resolver-apiserver-pods"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tunnel-dns-controller-host-resolver"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tunnel-dns-controller-host-resolver"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller-host-resolver"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tunnel-dns-controller-host-resolver-apiserver-pods"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tunnel-dns-controller-host-resolver-apiserver-pods"
subjects:
  - kind: ServiceAccount
    name: "tunnel-dns-controller-host-resolver"
    namespace: "kube-system"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "tunnel-dns-controller-host-resolver"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-resolver
    app.kubernetes.io/version: 0.2.0
  annotations:
    tunnel-dns-controller/address: 127.0.10.53
spec:
  updateStrategy:
    type: RollingUpdate
    # Never surge: two CoreDNS processes would share the port, and split the queries.
    rollingUpdate:
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tunnel-dns-controller-host-resolver
      app.kubernetes.io/component: host-resolver
      app.kubernetes.io/instance: "tunnel-dns-controller"
  template:
    metadata:
      labels:
        app.kubernetes.io/component: host-resolver
        app.kubernetes.io/instance: tunnel-dns-controller
        app.kubernetes.io/name: tunnel-dns-controller-host-resolver
      annotations:
        kubectl.kubernetes.io/default-container: coredns
        tunnel-dns-controller/address: 127.0.10.53
    spec:
      serviceAccountName: "tunnel-dns-controller-host-resolver"
      automountServiceAccountToken: false
      hostNetwork: true
      priorityClassName: system-node-critical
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
      containers:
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
            - name: first-records
              mountPath: /run/first-records
              readOnly: true
          # The scheduler reserves each port listed here, which keeps a second resolver off the same address.
          # Port 53 is left out, or the pod could not run beside node-local-dns.
          ports:
            - { name: dns-metrics, containerPort: 10533, hostPort: 10533, hostIP: 127.0.10.53, protocol: TCP }
          readinessProbe:
            httpGet:
              host: 127.0.10.53
              path: /health
              port: 10534
            periodSeconds: 2
            timeoutSeconds: 5
          # A frozen CoreDNS delays every lookup, and a stopped one delays none.
          livenessProbe:
            httpGet:
              host: 127.0.10.53
              path: /health
              port: 10534
            periodSeconds: 5
            timeoutSeconds: 5
      terminationGracePeriodSeconds: 5
      volumes:
        - name: hosts
          hostPath:
            path: /var/lib/tunnel-dns-controller/tunnel-dns-controller
            type: DirectoryOrCreate
        # Nothing reads this. The kubelet starts no pod until the file exists, so a ready pod has records.
        - name: first-records
          hostPath:
            path: /var/lib/tunnel-dns-controller/tunnel-dns-controller/hosts
            type: File
        - name: corefile
          configMap:
            name: tunnel-dns-controller-host-resolver
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "tunnel-dns-controller-host-writer"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/component: host-resolver
    app.kubernetes.io/instance: tunnel-dns-controller
    app.kubernetes.io/name: tunnel-dns-controller-host-writer
    app.kubernetes.io/version: 0.2.0
spec:
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tunnel-dns-controller-host-writer
      app.kubernetes.io/component: host-resolver
      app.kubernetes.io/instance: "tunnel-dns-controller"
  template:
    metadata:
      labels:
        app.kubernetes.io/component: host-resolver
        app.kubernetes.io/instance: tunnel-dns-controller
        app.kubernetes.io/name: tunnel-dns-controller-host-writer
        app.kubernetes.io/version: 0.2.0
      annotations:
        kubectl.kubernetes.io/default-container: controller
    spec:
      serviceAccountName: "tunnel-dns-controller-host-resolver"
      hostNetwork: true
      priorityClassName: system-node-critical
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
        # The kubelet makes the folder as root. An owner needs no capability to share it with its own group.
        - name: share-folder
          image: "tunnel-dns-controller:0.2.0"
          imagePullPolicy: IfNotPresent
          command:
            - node
            - --eval
            - fs.chownSync('/run/tunnel-dns', -1, process.getgid()); fs.chmodSync('/run/tunnel-dns', 0o775)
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
            runAsGroup: 65532
            runAsNonRoot: false
            runAsUser: 0
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: hosts
              mountPath: /run/tunnel-dns
      containers:
        - name: controller
          image: "tunnel-dns-controller:0.2.0"
          imagePullPolicy: IfNotPresent
          readinessProbe:
            httpGet:
              path: /readyz
              host: 127.0.10.53
              port: 10532
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 10
          livenessProbe:
            httpGet:
              path: /healthz
              host: 127.0.10.53
              port: 10532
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
            runAsGroup: 65532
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
            - "--log-format=json"
            - "--log-level=info"
            - "--node-address-types=InternalIP,ExternalIP"
            - "--profile=yurt-tunnel"
            - "--tunnel-address=cluster-ip"
            # Last, so that no other setting can open a port on the host.
            - --hosts-file=/run/tunnel-dns/hosts
            - --hosts-file-only
            - --metrics-bind-address=127.0.10.53:10531
            - --health-probe-bind-address=127.0.10.53:10532
          env:
            - name: KUBERNETES_SERVICE_HOST
              value: kubernetes.default.svc
            - name: KUBERNETES_SERVICE_PORT
              value: "6443"
          # The scheduler reserves these, so the pod waits for an earlier one that still listens on them.
          ports:
            - { name: metrics, containerPort: 10531, hostPort: 10531, hostIP: 127.0.10.53, protocol: TCP }
            - { name: probes, containerPort: 10532, hostPort: 10532, hostIP: 127.0.10.53, protocol: TCP }
      terminationGracePeriodSeconds: 5
      volumes:
        - name: hosts
          hostPath:
            path: /var/lib/tunnel-dns-controller/tunnel-dns-controller
            type: DirectoryOrCreate
