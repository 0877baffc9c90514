{{/* A role and its binding. Takes `kind`, `rules`, `account`, and `metadata` as for tunnel-dns.metadata. */}}
{{- define "tunnel-dns.grant" -}}
{{- $metadata := include "tunnel-dns.metadata" (merge (dict "clusterScoped" (eq .kind "ClusterRole")) .metadata) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
{{ $metadata }}
rules:
  {{- trim .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ (fromYaml $metadata).metadata.name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .account }}
    namespace: {{ .metadata.root.Values.namespace | quote }}
{{- end }}

{{/* All the rights of one ServiceAccount. Takes `account`, `writes`, and `metadata` as for tunnel-dns.metadata. */}}
{{- define "tunnel-dns.rbac" -}}
{{- $root := .metadata.root }}
{{- $discovers := ne (toString $root.Values.controller.discoverProtectedNames) "false" }}
{{- $rules := dict "root" $root "writes" .writes "discovers" $discovers }}
{{- $grant := pick . "account" "metadata" }}
{{- include "tunnel-dns.grant" (merge (dict "kind" "ClusterRole" "rules" (include "tunnel-dns.clusterRules" $rules)) $grant) }}
{{- with include "tunnel-dns.namespaceRules" $rules }}
{{- include "tunnel-dns.grant" (merge (dict "kind" "Role" "rules" .) $grant) }}
{{- end }}
{{- if .writes }}
{{- /* Events about Nodes live in the namespace default. */}}
{{- $metadata := merge (dict "namespace" "default" "suffix" "-node-events") .metadata }}
{{- include "tunnel-dns.grant" (dict "kind" "Role" "rules" (include "tunnel-dns.eventRules" .) "account" .account "metadata" $metadata) }}
{{- end }}
{{- if $discovers }}
{{- /* kube-apiserver's pods are in kube-system, wherever we are. */}}
{{- $metadata := merge (dict "namespace" "kube-system" "suffix" "-apiserver-pods") .metadata }}
{{- include "tunnel-dns.grant" (dict "kind" "Role" "rules" (include "tunnel-dns.podRules" .) "account" .account "metadata" $metadata) }}
{{- end }}
{{- end }}

{{- define "tunnel-dns.clusterRules" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
{{- if .discovers }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "tunnel-dns.eventRules" }}
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}

{{- define "tunnel-dns.podRules" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
{{- end }}

{{- define "tunnel-dns.namespaceRules" }}
{{- $controller := .root.Values.controller }}
{{- $objects := include "tunnel-dns.objects" .root | fromYaml }}
{{- $raven := eq $controller.profile "raven" }}
{{- $syncsPorts := and .writes $controller.syncPorts (not $raven) }}
{{- $addressFromService := has (toString $controller.tunnelAddress) (list "cluster-ip" "load-balancer") }}
{{- if or $syncsPorts $raven }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote $objects.config }}]
  verbs: [list, watch]
{{- end }}
{{- if or $syncsPorts $addressFromService }}
- apiGroups: [""]
  resources: [services]
  resourceNames: [{{ quote $objects.service }}]
  verbs: [list, watch{{ if $syncsPorts }}, patch{{ end }}]
{{- end }}
{{- if .writes }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote $objects.records }}]
  verbs: [list, watch, patch]
# To report a tunnel with no server, and a kube-apiserver that asks a nameserver which is gone.
- apiGroups: [""]
  resources: [endpoints]
  resourceNames: [{{ quote $objects.service }}]
  verbs: [list, watch]
{{- if .discovers }}
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [list, watch]
{{- end }}
# RBAC cannot limit a create to a name.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
{{- include "tunnel-dns.eventRules" . }}
{{- if $controller.leaderElect }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote $objects.lease }}]
  verbs: [get, list, watch, update]
{{- end }}
{{- if $controller.refreshPods }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, patch]
{{- end }}
{{- end }}
{{- end }}
