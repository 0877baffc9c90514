{{/* The values under `hostResolver`, and the names that follow from them. Its `enabled` alone says whether it is on. */}}
{{- define "tunnel-dns.hostResolver" -}}
{{- include "tunnel-dns.requireDefaults" . }}
{{- $host := deepCopy .Values.hostResolver }}
{{- $name := print (include "tunnel-dns.name" .) "-host-resolver" }}
{{- $_ := set $host "name" $name }}
{{- $_ := set $host "account" ($host.serviceAccount.name | default $name) }}
{{- $_ := set $host "metricsService" (trunc 63 $name | trimSuffix "-") }}
{{- $_ := set $host "metricsHost" (empty $host.exposeMetrics | ternary $host.address "") }}
{{- toYaml $host }}
{{- end }}

{{/* The name differs from the Deployment's, whose Service and disruption budget must not select these pods. */}}
{{- define "tunnel-dns.hostResolver.selector" -}}
app.kubernetes.io/name: tunnel-dns-controller-host-resolver
app.kubernetes.io/component: host-resolver
app.kubernetes.io/instance: {{ include "tunnel-dns.instance" . | quote }}
{{- end }}

{{- define "tunnel-dns.hostResolver.corefile" -}}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml -}}
# Only the records. Any other name gets SERVFAIL, and the client goes on to its next nameserver.
.:53 {
    bind {{ $host.address }}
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
