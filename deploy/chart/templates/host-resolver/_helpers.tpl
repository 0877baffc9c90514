{{/*
The host resolver is two DaemonSets, which share a folder on each host. The writer runs our image and changes with
each upgrade. CoreDNS serves what the writer left, and so goes on answering while the writer is replaced or broken.
*/}}

{{/* Not empty where the host resolver is on. `undo` keeps one that may be in use, and adds none where Helm sees none. */}}
{{- define "tunnel-dns.hostResolver.enabled" -}}
{{- if or .Values.hostResolver.enabled (eq .Values.apiserver.wiring "auto") }}true
{{- else if eq .Values.apiserver.wiring "undo" }}
{{- $running := lookup "apps/v1" "DaemonSet" .Values.namespace (print (include "tunnel-dns.name" .) "-host-resolver") }}
{{- if or $running (not (lookup "v1" "Namespace" "" "kube-system")) }}true{{ end }}
{{- end }}
{{- end }}

{{/* The values under `hostResolver`, and the names that follow from them. */}}
{{- define "tunnel-dns.hostResolver" -}}
{{- include "tunnel-dns.requireDefaults" . }}
{{- $host := deepCopy .Values.hostResolver }}
{{- $base := include "tunnel-dns.name" . }}
{{- $name := print $base "-host-resolver" }}
{{- $_ := set $host "enabled" (include "tunnel-dns.hostResolver.enabled" . | empty | not) }}
{{- $_ := set $host "name" $name }}
{{- $_ := set $host "writer" (print $base "-host-writer") }}
{{- $_ := set $host "folder" (printf "%s/%s" $host.recordsPath $base | clean) }}
{{- $_ := set $host "account" ($host.serviceAccount.name | default $name) }}
{{- $_ := set $host "metricsService" (trunc 63 $name | trimSuffix "-") }}
{{- $_ := set $host "metricsHost" (empty $host.exposeMetrics | ternary $host.address "") }}
{{- toYaml $host }}
{{- end }}

{{/* Selects the pods of both DaemonSets. */}}
{{- define "tunnel-dns.hostResolver.pods" -}}
app.kubernetes.io/component: host-resolver
app.kubernetes.io/instance: {{ include "tunnel-dns.instance" . | quote }}
{{- end }}

{{/* The names differ from the Deployment's, whose Service and disruption budget must not select these pods. */}}
{{- define "tunnel-dns.hostResolver.selector" -}}
app.kubernetes.io/name: tunnel-dns-controller-host-resolver
{{ include "tunnel-dns.hostResolver.pods" . }}
{{- end }}

{{- define "tunnel-dns.hostResolver.writerSelector" -}}
app.kubernetes.io/name: tunnel-dns-controller-host-writer
{{ include "tunnel-dns.hostResolver.pods" . }}
{{- end }}

{{/* Reserves a port on the resolver's address alone. Takes `name`, `port` and `address`. */}}
{{- define "tunnel-dns.hostResolver.port" -}}
- { name: {{ .name }}, containerPort: {{ .port }}, hostPort: {{ .port }}, hostIP: {{ .address }}, protocol: TCP }
{{- end }}

{{- define "tunnel-dns.hostResolver.corefile" -}}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml -}}
# Only the records. Any other name gets SERVFAIL, and the client goes on to its next nameserver.
.:53 {
    bind {{ $host.address }}
    # Follows its ConfigMap, so that a change here needs no new pod.
    reload 10s
    errors
    {{- if .Values.dns.queryLog }}
    log
    {{- end }}
    health {{ $host.address }}:{{ $host.ports.dnsHealth }}
    prometheus {{ $host.metricsHost }}:{{ $host.ports.dnsMetrics }}
    hosts {{ include "tunnel-dns.hostsFile" . }} {
        {{- include "tunnel-dns.hostsOptions" . | nindent 8 }}
    }
}
{{- end }}
