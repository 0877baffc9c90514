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
        app.kubernetes.io/version: 0.2.0
      annotations:
        checksum/corefile: ecf584ee28d064e7422f6fd1d15c2b1123718abf62b12658d971462c09384470
        kubectl.kubernetes.io/default-container: controller
        tunnel-dns-controller/address: 127.0.10.53
    spec:
      serviceAccountName: "tunnel-dns-controller-host-resolver"
      hostNetwork: true
      priorityClassName: system-node-critical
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
          # The scheduler reserves each port listed here. This one keeps a second resolver off the same address.
          # Port 53 is left out, or the pod could not run beside node-local-dns.
          ports:
            - name: probes
              containerPort: 10532
              hostPort: 10532
              hostIP: 127.0.10.53
              protocol: TCP
        - name: coredns
          image: "coredns/coredns:1.12.1"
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
        # In memory, so that a full disk on the node cannot stop the records.
        - name: hosts
          emptyDir:
            medium: Memory
            sizeLimit: 32Mi
        - name: corefile
          configMap:
            name: tunnel-dns-controller-host-resolver
