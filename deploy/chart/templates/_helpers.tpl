{{- define "tunnel-dns.name" -}}
{{ .Values.fullnameOverride | default "tunnel-dns-controller" }}
{{- end }}

{{- define "tunnel-dns.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "tunnel-dns.name" .) }}
{{- end }}

{{/* Not empty where `helm template` was given no name, and the objects have the names of the plain manifests. */}}
{{- define "tunnel-dns.unnamed" -}}
{{- if and (eq (lower .Release.Name) "release-name") (not .Values.fullnameOverride) (not .Values.instanceOverride) }}true{{ end }}
{{- end }}

{{/* A Deployment's selector cannot change, so an unnamed release takes the running one's, or else the plain manifests'. */}}
{{- define "tunnel-dns.instance" -}}
{{- if include "tunnel-dns.unnamed" . }}
{{- $running := lookup "apps/v1" "Deployment" .Values.namespace "tunnel-dns-controller" }}
{{- dig "spec" "selector" "matchLabels" "app.kubernetes.io/instance" "tunnel-dns-controller" $running }}
{{- else }}
{{- .Values.instanceOverride | default .Release.Name }}
{{- end }}
{{- end }}

{{/* `setup` and `doctor` find the install by the first label, so no value changes it. */}}
{{- define "tunnel-dns.selector" -}}
app.kubernetes.io/name: tunnel-dns-controller
app.kubernetes.io/instance: {{ include "tunnel-dns.instance" . | quote }}
{{- end }}

{{/* An unnamed release only guesses its instance. A wrong guess must not leave a Service with no pod. */}}
{{- define "tunnel-dns.serviceSelector" -}}
{{- if include "tunnel-dns.unnamed" . -}}
app.kubernetes.io/name: tunnel-dns-controller
{{- else }}
{{- include "tunnel-dns.selector" . }}
{{- end }}
{{- end }}

{{/* Takes `root` and, optionally, `selector` (by default the Deployment's) and `extra` labels. */}}
{{- define "tunnel-dns.labels" -}}
{{- $own := .selector | default (include "tunnel-dns.selector" .root) | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .root.Chart.AppVersion }}
{{- $_ := set $own "app.kubernetes.io/managed-by" .root.Release.Service }}
{{- merge $own (.extra | default dict) (.root.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* Takes `root` and, optionally, `name`, `suffix`, `namespace`, `selector`, `labels`, `annotations` and `clusterScoped`. */}}
{{- define "tunnel-dns.metadata" -}}
metadata:
  name: {{ print (.name | default (include "tunnel-dns.name" .root)) (.suffix | default "") | quote }}
  {{- if not .clusterScoped }}
  namespace: {{ .namespace | default .root.Values.namespace | quote }}
  {{- end }}
  labels:
    {{- include "tunnel-dns.labels" (dict "root" .root "selector" .selector "extra" .labels) | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The names of the objects that the controller uses, with the defaults of its profile. */}}
{{- define "tunnel-dns.objects" -}}
{{- with .Values.controller }}
{{- $raven := eq .profile "raven" }}
records: {{ .recordsConfigmap | default (ternary "edge-tunnel-nodes" "yurt-tunnel-nodes" $raven) | quote }}
service: {{ .tunnelService | default (ternary "x-raven-proxy-internal-svc" "x-tunnel-server-internal-svc" $raven) | quote }}
config: {{ .tunnelConfig | default (ternary "raven-cfg" "yurt-tunnel-server-cfg" $raven) | quote }}
lease: {{ .leaderElectResourceName | default (ternary "raven-dns-controller" "tunnel-dns-controller" $raven) | quote }}
{{- end }}
{{- end }}

{{/*
Removes the null keys from a map, in place. `helm upgrade --reuse-values` passes on the nulls that removed a default,
and Kubernetes would read one as an empty label or as a limit of zero.
*/}}
{{- define "tunnel-dns.dropNulls" -}}
{{- range $key, $value := . }}
{{- if kindIs "invalid" $value }}
{{- $_ := unset $ $key }}
{{- else if kindIs "map" $value }}
{{- include "tunnel-dns.dropNulls" $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* `helm upgrade --reuse-values` hides each default that values.yaml has gained. Name a key of each release here. */}}
{{- define "tunnel-dns.requireDefaults" -}}
{{- $host := list "hostResolver.address" "hostResolver.recordsPath" "hostResolver.ports" "hostResolver.apiServer" "hostResolver.serviceAccount" }}
{{- $agent := list "apiserver.wiring" "apiserver.quietPeriod" "apiserver.timeout" "apiserver.manifest" "apiserver.kubeadmPatches" "apiserver.serviceAccount" }}
{{- range concat $host $agent }}
{{- $path := splitList "." . }}
{{- if not (hasKey (get $.Values (first $path) | default dict) (last $path)) }}
{{- fail (printf "The value %s is missing. If you set it to null, do not. If you gave --reuse-values, which hides the defaults of a newer chart, give --reset-then-reuse-values (Helm 3.14 or later) or your values file instead." .) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a duration. Helm has no other way to turn one into seconds. A bare number is seconds already. */}}
{{- define "tunnel-dns.seconds" -}}
{{- $duration := regexReplaceAll "^([0-9]+)$" (toJson . | trimAll "\"") "${1}s" }}
{{- $start := toDate "2006" "2000" }}
{{- sub (mustDateModify $duration $start | unixEpoch) (unixEpoch $start) }}
{{- end }}
