{{- /* A new pod is a gap in DNS. So nothing in its template may follow our version, our image or `controller`. */}}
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
{{- $labels := include "tunnel-dns.labels" (dict "root" . "selector" $selector "extra" $host.podLabels) | fromYaml }}
{{- /* `setup` and `doctor` read this. */}}
{{- $address := dict "tunnel-dns-controller/address" $host.address }}
{{- $annotations := merge (dict) $address ($host.podAnnotations | default dict) }}
apiVersion: v1
kind: ConfigMap
{{ include "tunnel-dns.metadata" $metadata }}
data:
  Corefile: |
    {{- include "tunnel-dns.hostResolver.corefile" . | nindent 4 }}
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
        {{- omit $labels "app.kubernetes.io/version" | toYaml | nindent 8 }}
      annotations:
        {{- include "tunnel-dns.podAnnotations" (dict "root" . "annotations" $annotations "container" "coredns") | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $host.account }}
      automountServiceAccountToken: false
      {{- include "tunnel-dns.onControlPlane" . | nindent 6 }}
      {{- include "tunnel-dns.podSpec" . | nindent 6 }}
      containers:
        - {{ include "tunnel-dns.corednsContainer" (dict "root" . "runAsRoot" $host.runAsRoot) | indent 10 | trim }}
            - name: first-records
              mountPath: /run/first-records
              readOnly: true
          # The scheduler reserves each port listed here, which keeps a second resolver off the same address.
          # Port 53 is left out, or the pod could not run beside node-local-dns.
          ports:
            {{- include "tunnel-dns.hostResolver.port" (dict "name" "dns-metrics" "port" $host.ports.dnsMetrics "address" $host.address) | nindent 12 }}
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
        - name: hosts
          hostPath:
            path: {{ $host.folder }}
            type: DirectoryOrCreate
        # Nothing reads this. The kubelet starts no pod until the file exists, so a ready pod has records.
        - name: first-records
          hostPath:
            path: {{ $host.folder }}/{{ include "tunnel-dns.hostsFile" . | base }}
            type: File
        - name: corefile
          configMap:
            name: {{ $host.name }}
{{- end }}
