{{- if .Values.rbac.create }}
{{- include "tunnel-dns.rbac" (dict "account" (include "tunnel-dns.serviceAccount" .) "writes" true "metadata" (dict "root" .)) }}
{{- end }}
