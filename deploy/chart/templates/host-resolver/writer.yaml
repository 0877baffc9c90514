{{- include "tunnel-dns.dropNulls" .Values }}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- if $host.enabled }}
{{- $selector := include "tunnel-dns.hostResolver.writerSelector" . }}
{{- $apiServer := include "tunnel-dns.localApiServer" . | fromYaml }}
{{- $folder := include "tunnel-dns.hostsFile" . | dir }}

{{- $security := .Values.securityContext | default dict }}
{{- $group := $security.runAsGroup | default (.Values.podSecurityContext | default dict).runAsGroup | default 65532 }}
{{- $security = merge (dict "runAsGroup" $group) $security }}

{{- $controller := omit .Values.controller "syncPorts" "securePort" "insecurePort" "refreshPods" }}
{{- $controller = omit $controller "leaderElect" "leaderElectLeaseDuration" "leaderElectRenewDeadline" "leaderElectRetryPeriod" "leaderElectResourceName" }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "tunnel-dns.metadata" (dict "root" . "name" $host.writer "selector" $selector) }}
spec:
  updateStrategy:
    type: RollingUpdate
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
        {{- include "tunnel-dns.podAnnotations" (dict "root" . "annotations" $host.podAnnotations) | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $host.account }}
      {{- include "tunnel-dns.onControlPlane" . | nindent 6 }}
      {{- include "tunnel-dns.podSpec" . | nindent 6 }}
      {{- with $apiServer.hostAliases }}
      hostAliases:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      initContainers:
        # The kubelet makes the folder as root. An owner needs no capability to share it with its own group.
        - name: share-folder
          {{- include "tunnel-dns.ourImage" . | nindent 10 }}
          command:
            - node
            - --eval
            - fs.chownSync('{{ $folder }}', -1, process.getgid()); fs.chmodSync('{{ $folder }}', 0o775)
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- include "tunnel-dns.asRoot" $security | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: hosts
              mountPath: {{ $folder }}
      containers:
        {{- $container := dict "root" . "host" $host.address "port" $host.ports.probes "writesHostsFile" true "security" $security }}
        - {{ include "tunnel-dns.controllerContainer" $container | indent 10 | trim }}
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
          {{- with $apiServer.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          # The scheduler reserves these, so the pod waits for an earlier one that still listens on them.
          ports:
            {{- range $name := list "metrics" "probes" }}
            {{- include "tunnel-dns.hostResolver.port" (dict "name" $name "port" (get $host.ports $name) "address" $host.address) | nindent 12 }}
            {{- end }}
      terminationGracePeriodSeconds: 5
      volumes:
        - name: hosts
          hostPath:
            path: {{ $host.folder }}
            type: DirectoryOrCreate
{{- end }}
