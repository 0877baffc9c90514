{{- include "tunnel-dns.dropNulls" .Values }}
{{- $dashboard := .Values.monitoring.dashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "tunnel-dns.metadata" (dict "root" . "suffix" "-dashboard" "namespace" $dashboard.namespace "labels" $dashboard.labels) }}
data:
  tunnel-dns-controller.json: |
    {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
