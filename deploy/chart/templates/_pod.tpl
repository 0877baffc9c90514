{{/* What the pods of the Deployment and of the host resolver have in common. */}}

{{- define "tunnel-dns.hostsFile" -}}
/run/tunnel-dns/hosts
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

{{/* Takes `root` and `controller`. Gives a flag for each key of `controller` that is not empty. */}}
{{- define "tunnel-dns.flags" -}}
- --namespace={{ .root.Values.namespace }}
{{- range $key, $value := omit .controller "hostAliases" }}
{{- with join "," $value }}
- {{ printf "--%s=%s" (kebabcase $key) . | quote }}
{{- end }}
{{- end }}
{{- range .controller.hostAliases }}
- {{ printf "--host-alias=%s=%s" .ip (join "," .hostnames) | quote }}
{{- end }}
{{- end }}

{{/* Takes `root`, the user's `annotations` and, optionally, `corefile`. */}}
{{- define "tunnel-dns.podAnnotations" -}}
{{- $own := dict "kubectl.kubernetes.io/default-container" "controller" }}
{{- with .corefile }}
{{- $_ := set $own "checksum/corefile" (sha256sum .) }}
{{- end }}
{{- /* Before Kubernetes 1.19, seccomp is an annotation. */}}
{{- $seccomp := dig "seccompProfile" "type" "" (.root.Values.podSecurityContext | default dict) }}
{{- if and (eq $seccomp "RuntimeDefault") (semverCompare "<1.19-0" .root.Capabilities.KubeVersion.Version) }}
{{- $_ := set $own "seccomp.security.alpha.kubernetes.io/pod" "runtime/default" }}
{{- end }}
{{- merge $own (.annotations | default dict) | toYaml }}
{{- end }}

{{- define "tunnel-dns.podSpec" -}}
# The node's resolvers, so that nothing here waits for the cluster's DNS.
dnsPolicy: Default
# A Service named tunnel-dns would add TUNNEL_DNS_* variables, which look like settings.
enableServiceLinks: false
{{- $secrets := .Values.imagePullSecrets | default list }}
{{- range (.Values.global | default dict).imagePullSecrets }}
{{- $secrets = append $secrets (kindIs "string" . | ternary (dict "name" .) .) }}
{{- end }}
{{- with uniq $secrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- $security := .Values.podSecurityContext | default dict }}
{{- if semverCompare "<1.19-0" .Capabilities.KubeVersion.Version }}
{{- $security = omit $security "seccompProfile" }}
{{- end }}
securityContext:
  {{- toYaml $security | nindent 2 }}
{{- end }}

{{/* Takes `root`, the probes' `port`, `writesHostsFile` and, optionally, their `host`. */}}
{{- define "tunnel-dns.controllerContainer" -}}
{{- $target := pick . "host" "port" -}}
name: controller
{{ include "tunnel-dns.image" (dict "image" .root.Values.image "defaultTag" .root.Chart.AppVersion) }}
readinessProbe:
  httpGet:
    path: /readyz
    {{- toYaml $target | nindent 4 }}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 10
livenessProbe:
  httpGet:
    path: /healthz
    {{- toYaml $target | nindent 4 }}
  timeoutSeconds: 5
  failureThreshold: 6
resources:
  {{- toYaml .root.Values.resources | nindent 2 }}
securityContext:
  {{- toYaml .root.Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- if .writesHostsFile }}
volumeMounts:
  - name: hosts
    mountPath: {{ include "tunnel-dns.hostsFile" . | dir }}
{{- end }}
{{- end }}

{{/* Takes `root` and, optionally, `runAsRoot`. */}}
{{- define "tunnel-dns.corednsContainer" -}}
{{- $security := dict "capabilities" (dict "add" (list "NET_BIND_SERVICE")) }}
{{- $security = merge $security (.root.Values.securityContext | default dict) }}
{{- if .runAsRoot }}
{{- $_ := set $security "runAsNonRoot" false }}
{{- $_ := set $security "runAsUser" 0 }}
{{- end -}}
name: coredns
{{ include "tunnel-dns.image" (dict "image" .root.Values.dns.image) }}
args: [-conf, /etc/coredns/Corefile]
resources:
  {{- toYaml .root.Values.dns.resources | nindent 2 }}
# From 1.11 the official binary has the file capability NET_BIND_SERVICE, and cannot start without it, on any port.
securityContext:
  {{- toYaml $security | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - name: hosts
    mountPath: {{ include "tunnel-dns.hostsFile" . | dir }}
    readOnly: true
  - name: corefile
    mountPath: /etc/coredns
    readOnly: true
{{- end }}

{{/* Takes the name of the Corefile's ConfigMap. */}}
{{- define "tunnel-dns.volumes" -}}
# In memory, so that a full disk on the node cannot stop the records.
- name: hosts
  emptyDir:
    medium: Memory
    sizeLimit: 32Mi
- name: corefile
  configMap:
    name: {{ . }}
{{- end }}
