{{- include "tunnel-dns.dropNulls" .Values }}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- if $host.enabled }}
{{- if has $host.address (list "127.0.0.53" "127.0.0.54") }}
{{- fail (printf "hostResolver.address is %s, which is systemd-resolved's. Use one that the host does not, such as 127.0.10.53." $host.address) }}
{{- end }}
{{- if ne (values $host.ports | uniq | len) (len $host.ports) }}
{{- fail "Two of hostResolver.ports are the same. Give each its own number." }}
{{- end }}
{{- $selector := include "tunnel-dns.hostResolver.selector" . }}
{{- $metadata := dict "root" . "name" $host.name "selector" $selector }}
{{- $corefile := include "tunnel-dns.hostResolver.corefile" . }}
{{- /* `setup` and `doctor` read this. */}}
{{- $address := dict "tunnel-dns-controller/address" $host.address }}
{{- $annotations := merge (dict) $address ($host.podAnnotations | default dict) }}

{{- /* Unless extraEnv says otherwise, use this host's own kube-apiserver, by a name that every certificate has. */}}
{{- $env := .Values.extraEnv | default list }}
{{- $aliases := .Values.hostAliases | default list }}
{{- $variables := list }}
{{- range $env }}
{{- $variables = append $variables .name }}
{{- end }}
{{- if and $host.apiServer.address (not (has "KUBERNETES_SERVICE_HOST" $variables)) }}
{{- $aliases = prepend $aliases (dict "ip" $host.apiServer.address "hostnames" (list "kubernetes.default.svc")) }}
{{- $env = append $env (dict "name" "KUBERNETES_SERVICE_HOST" "value" "kubernetes.default.svc") }}
{{- if not (has "KUBERNETES_SERVICE_PORT" $variables) }}
{{- $env = append $env (dict "name" "KUBERNETES_SERVICE_PORT" "value" (toString $host.apiServer.port)) }}
{{- end }}
{{- end }}

{{- $controller := omit .Values.controller "syncPorts" "securePort" "insecurePort" "refreshPods" }}
{{- $controller = omit $controller "leaderElect" "leaderElectLeaseDuration" "leaderElectRenewDeadline" "leaderElectRetryPeriod" "leaderElectResourceName" }}
apiVersion: v1
kind: ConfigMap
{{ include "tunnel-dns.metadata" $metadata }}
data:
  Corefile: |
    {{- $corefile | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "tunnel-dns.metadata" (merge (dict "annotations" $address) $metadata) }}
spec:
  updateStrategy:
    type: RollingUpdate
    # Never surge: two CoreDNS processes would share the port, and split the queries.
    rollingUpdate:
      maxUnavailable: 1
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tunnel-dns.labels" (dict "root" . "selector" $selector "extra" $host.podLabels) | nindent 8 }}
      annotations:
        {{- include "tunnel-dns.podAnnotations" (dict "root" . "annotations" $annotations "corefile" $corefile) | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $host.account }}
      hostNetwork: true
      priorityClassName: system-node-critical
      {{- include "tunnel-dns.podSpec" . | nindent 6 }}
      {{- with $aliases }}
      hostAliases:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range list "control-plane" "master" }}
              - matchExpressions:
                  - key: node-role.kubernetes.io/{{ . }}
                    operator: Exists
              {{- end }}
      tolerations:
        - operator: Exists
      containers:
        {{- $probes := dict "root" . "host" $host.address "port" $host.ports.probes "writesHostsFile" true }}
        - {{ include "tunnel-dns.controllerContainer" $probes | indent 10 | trim }}
          args:
            {{- include "tunnel-dns.flags" (dict "root" . "controller" $controller) | nindent 12 }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
            # Last, so that no other setting can open a port on the host.
            - --hosts-file={{ include "tunnel-dns.hostsFile" . }}
            - --hosts-file-only
            - --metrics-bind-address={{ $host.metricsHost }}:{{ $host.ports.metrics }}
            - --health-probe-bind-address={{ $host.address }}:{{ $host.ports.probes }}
          {{- with $env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          # The scheduler reserves each port listed here. This one keeps a second resolver off the same address.
          # Port 53 is left out, or the pod could not run beside node-local-dns.
          ports:
            - name: probes
              containerPort: {{ $host.ports.probes }}
              hostPort: {{ $host.ports.probes }}
              hostIP: {{ $host.address }}
              protocol: TCP
        - {{ include "tunnel-dns.corednsContainer" (dict "root" . "runAsRoot" $host.runAsRoot) | indent 10 | trim }}
          {{- $health := dict "host" $host.address "port" $host.ports.dnsHealth "path" "/health" }}
          readinessProbe:
            httpGet:
              {{- toYaml $health | nindent 14 }}
            periodSeconds: 2
            timeoutSeconds: 5
          # A frozen CoreDNS delays every lookup, and a stopped one delays none.
          livenessProbe:
            httpGet:
              {{- toYaml $health | nindent 14 }}
            periodSeconds: 5
            timeoutSeconds: 5
      terminationGracePeriodSeconds: 5
      volumes:
        {{- include "tunnel-dns.volumes" $host.name | nindent 8 }}
{{- end }}
