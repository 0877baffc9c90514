{{/*
A headless Service, whose name becomes the job, and its ServiceMonitor. Takes `root`, `name`, `service`, `ports`,
`selector`, the Service's own selector as `pods` and, optionally, `relabelings`.
*/}}
{{- define "tunnel-dns.scrape" -}}
{{- $monitor := .root.Values.monitoring.serviceMonitor }}
{{- $labels := merge (fromYaml .selector) (dict "app.kubernetes.io/component" "metrics") }}
---
apiVersion: v1
kind: Service
{{ include "tunnel-dns.metadata" (dict "root" .root "name" .service "selector" (toYaml $labels)) }}
spec:
  clusterIP: None
  selector:
    {{- .pods | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    - name: {{ $name }}
      port: {{ $port }}
      protocol: TCP
      targetPort: {{ $name }}
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "tunnel-dns.metadata" (dict "root" .root "name" .name "selector" .selector "namespace" $monitor.namespace "labels" $monitor.labels) }}
spec:
  namespaceSelector:
    matchNames: [{{ quote .root.Values.namespace }}]
  selector:
    matchLabels:
      {{- toYaml $labels | nindent 6 }}
  endpoints:
    {{- range $name, $_ := .ports }}
    - port: {{ $name }}
      {{- with $monitor.interval }}
      interval: {{ . }}
      {{- end }}
      {{- with concat ($.relabelings | default list) ($monitor.relabelings | default list) }}
      relabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $monitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
