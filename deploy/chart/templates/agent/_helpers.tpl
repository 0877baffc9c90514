{{/* The values under `apiserver`, and the names that follow from them. */}}
{{- define "tunnel-dns.agent" -}}
{{- include "tunnel-dns.requireDefaults" . }}
{{- $agent := deepCopy .Values.apiserver }}
{{- $name := print (include "tunnel-dns.name" .) "-agent" }}
{{- $_ := set $agent "enabled" (ne $agent.wiring "manual") }}
{{- $_ := set $agent "name" $name }}
{{- $_ := set $agent "account" ($agent.serviceAccount.name | default $name) }}
{{- $_ := set $agent "reports" (print (include "tunnel-dns.name" .) "-wiring") }}
{{- toYaml $agent }}
{{- end }}

{{- define "tunnel-dns.agent.selector" -}}
app.kubernetes.io/name: tunnel-dns-controller-agent
app.kubernetes.io/instance: {{ include "tunnel-dns.instance" . | quote }}
{{- end }}

{{/*
Node selector requirements that leave out the control-plane hosts with no static pod, where Helm can see the cluster.
The agent's pod cannot start there, and `helm --wait` would wait for it. A host that has reported before stays in,
since a mirror pod is missing for a moment after each restart.
*/}}
{{- define "tunnel-dns.agent.notOn" -}}
{{- $agent := include "tunnel-dns.agent" . | fromYaml }}
{{- $reported := dig "data" dict (lookup "v1" "ConfigMap" .Values.namespace $agent.reports) }}
{{- $requirements := list }}
{{- range (lookup "v1" "Node" "" "").items }}
{{- $labels := .metadata.labels | default dict }}
{{- $name := .metadata.name }}
{{- if or (hasKey $labels "node-role.kubernetes.io/control-plane") (hasKey $labels "node-role.kubernetes.io/master") }}
{{- if not (or (hasKey $reported $name) (lookup "v1" "Pod" "kube-system" (print "kube-apiserver-" $name))) }}
{{- $requirements = append $requirements (dict "key" "metadata.name" "operator" "NotIn" "values" (list $name)) }}
{{- end }}
{{- end }}
{{- end }}
{{- toYaml $requirements }}
{{- end }}
