{{- define "tunnel-dns.agent.clusterRules" }}
- apiGroups: [""]
  resources: [nodes, services]
  verbs: [list]
{{- end }}

{{- define "tunnel-dns.agent.rules" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote .reports }}]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ print .reports "-helm-run" | quote }}]
  verbs: [get]
# The chart does not make the Lease, since Argo CD leaves that kind out.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote .reports }}]
  verbs: [get, update]
{{- end }}

{{- $agent := include "tunnel-dns.agent" . | fromYaml }}
{{- if $agent.enabled }}
{{- $selector := include "tunnel-dns.agent.selector" . }}
{{- if $agent.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "tunnel-dns.metadata" (dict "root" . "name" $agent.account "selector" $selector "annotations" $agent.serviceAccount.annotations) }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $grant := dict "account" $agent.account "metadata" (dict "root" . "name" $agent.name "selector" $selector) }}
{{- include "tunnel-dns.grant" (merge (dict "kind" "ClusterRole" "rules" (include "tunnel-dns.agent.clusterRules" .)) $grant) }}
{{- include "tunnel-dns.grant" (merge (dict "kind" "Role" "rules" (include "tunnel-dns.agent.rules" $agent)) $grant) }}

{{- /* For the controller, which exports the reports. */}}
{{- $rules := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $agent.reports) "verbs" (list "get") | list | toYaml }}
{{- $metadata := dict "root" . "name" $agent.reports "selector" $selector }}
{{- include "tunnel-dns.grant" (dict "kind" "Role" "rules" $rules "account" (include "tunnel-dns.serviceAccount" .) "metadata" $metadata) }}
{{- end }}
{{- end }}
