{{- define "tunnel-dns.doctor.clusterRules" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list]
# For a Service with the name of a node, and for metrics-server.
- apiGroups: [""]
  resources: [services]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
{{- if ne (toString .Values.controller.discoverProtectedNames) "false" }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
{{- end }}
{{- if eq .Values.controller.profile "raven" }}
- apiGroups: [raven.openyurt.io]
  resources: [gateways]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ (include "tunnel-dns.objects" . | fromYaml).config | quote }}]
  verbs: [list]
{{- end }}
# For the controller's rights. A review stores nothing.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}

{{- define "tunnel-dns.doctor.namespaceRules" }}
{{- $objects := include "tunnel-dns.objects" . | fromYaml }}
# The cluster's own Corefiles can have any name.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote $objects.records }}]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [services, endpoints]
  resourceNames: [{{ quote $objects.service }}]
  verbs: [get]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote $objects.lease }}]
  verbs: [get]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [list]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
# To ask each replica of CoreDNS.
- apiGroups: [""]
  resources: [pods/portforward]
  verbs: [get, create]
{{- end }}

{{- define "tunnel-dns.doctor.systemRules" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
# A call to a kubelet is a request for no line of a log.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}

{{- $doctor := include "tunnel-dns.doctor" . | fromYaml }}
{{- if $doctor.enabled }}
{{- $selector := include "tunnel-dns.doctor.selector" . }}
{{- if $doctor.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "tunnel-dns.metadata" (dict "root" . "name" $doctor.account "selector" $selector "annotations" $doctor.serviceAccount.annotations) }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $metadata := dict "root" . "name" $doctor.name "selector" $selector }}
{{- $inSystem := merge (dict "namespace" "kube-system" "suffix" "-logs") $metadata }}
{{- include "tunnel-dns.grant" (dict "kind" "ClusterRole" "rules" (include "tunnel-dns.doctor.clusterRules" .) "account" $doctor.account "metadata" $metadata) }}
{{- include "tunnel-dns.grant" (dict "kind" "Role" "rules" (include "tunnel-dns.doctor.namespaceRules" .) "account" $doctor.account "metadata" $metadata) }}
{{- include "tunnel-dns.grant" (dict "kind" "Role" "rules" (include "tunnel-dns.doctor.systemRules" .) "account" $doctor.account "metadata" $inSystem) }}
{{- end }}
{{- end }}
