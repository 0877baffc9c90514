{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- if $host.enabled }}
{{- $selector := include "tunnel-dns.hostResolver.selector" . }}
{{- if eq $host.account (include "tunnel-dns.serviceAccount" .) }}
{{- fail "hostResolver.serviceAccount.name is the Deployment's ServiceAccount, which can write. Give it another name." }}
{{- end }}
{{- if $host.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "tunnel-dns.metadata" (dict "root" . "name" $host.account "selector" $selector "annotations" $host.serviceAccount.annotations) }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $metadata := dict "root" . "name" $host.name "selector" $selector }}
{{- include "tunnel-dns.rbac" (dict "account" $host.account "writes" false "metadata" $metadata) }}
{{- end }}
{{- end }}
