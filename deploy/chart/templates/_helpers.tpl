{{- define "tunnel-dns.name" -}}
{{ .Values.fullnameOverride | default "tunnel-dns-controller" }}
{{- end }}

{{- define "tunnel-dns.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "tunnel-dns.name" .) }}
{{- end }}

{{/* `setup` and `doctor` find the install by the first label, so no value changes it. */}}
{{- define "tunnel-dns.selector" -}}
app.kubernetes.io/name: tunnel-dns-controller
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes `root` and, optionally, `extra` labels. */}}
{{- define "tunnel-dns.labels" -}}
{{- $own := include "tunnel-dns.selector" .root | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .root.Chart.AppVersion }}
{{- $_ := set $own "app.kubernetes.io/managed-by" .root.Release.Service }}
{{- merge $own (.extra | default dict) (.root.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* Takes `root` and, optionally, `name`, `suffix`, `labels`, `annotations` and `clusterScoped`. */}}
{{- define "tunnel-dns.metadata" -}}
metadata:
  name: {{ .name | default (print (include "tunnel-dns.name" .root) (.suffix | default "")) | quote }}
  {{- if not .clusterScoped }}
  namespace: {{ .root.Values.namespace | quote }}
  {{- end }}
  labels:
    {{- include "tunnel-dns.labels" (dict "root" .root "extra" .labels) | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Takes `image` and, optionally, `defaultTag`. */}}
{{- define "tunnel-dns.image" -}}
{{- if .image.digest -}}
image: {{ printf "%s@%s" .image.repository .image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" .image.repository (.image.tag | default .defaultTag | required "dns.image needs a tag or a digest") | quote }}
{{- end }}
imagePullPolicy: {{ .image.pullPolicy }}
{{- end }}

{{- define "tunnel-dns.hostsFile" -}}
/run/tunnel-dns/hosts
{{- end }}

{{/* The controller's flags: one for each key under `controller` that is not empty. */}}
{{- define "tunnel-dns.args" -}}
- --namespace={{ .Values.namespace }}
{{- range $key, $value := omit .Values.controller "hostAliases" }}
{{- with join "," $value }}
- {{ printf "--%s=%s" (kebabcase $key) . | quote }}
{{- end }}
{{- end }}
{{- range .Values.controller.hostAliases }}
- {{ printf "--host-alias=%s=%s" .ip (join "," .hostnames) | quote }}
{{- end }}
{{- if .Values.dns.enabled }}
- --hosts-file={{ include "tunnel-dns.hostsFile" . }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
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
