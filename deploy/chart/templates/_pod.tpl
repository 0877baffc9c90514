{{/* What our pods have in common. */}}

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

{{- define "tunnel-dns.ourImage" -}}
{{- include "tunnel-dns.image" (dict "image" .Values.image "defaultTag" .Chart.AppVersion) }}
{{- end }}

{{/* Takes a container's securityContext, and gives the same for the user root. */}}
{{- define "tunnel-dns.asRoot" -}}
{{- set (set (deepCopy .) "runAsUser" 0) "runAsNonRoot" false | toYaml }}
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

{{/* Takes `root`, the user's `annotations` and, optionally, `corefile` and the default `container`. */}}
{{- define "tunnel-dns.podAnnotations" -}}
{{- $own := dict "kubectl.kubernetes.io/default-container" (.container | default "controller") }}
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

{{/* For a pod that runs one command and ends. */}}
{{- define "tunnel-dns.oneOffPodSpec" -}}
{{- include "tunnel-dns.podSpec" . }}
{{- range $key := list "hostAliases" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- with dig "nodeAffinity" "requiredDuringSchedulingIgnoredDuringExecution" "nodeSelectorTerms" list (.Values.affinity | default dict) }}
# Where the Deployment's pods may run, or the host resolver's.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        {{- concat . (include "tunnel-dns.controlPlaneTerms" $ | fromYamlArray) | toYaml | nindent 8 }}
{{- end }}
{{- end }}

{{/* Takes `root`, the probes' `port`, `writesHostsFile` and, optionally, their `host` and the `security` context. */}}
{{- define "tunnel-dns.controllerContainer" -}}
{{- $target := pick . "host" "port" -}}
name: controller
{{ include "tunnel-dns.ourImage" .root }}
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
  {{- .security | default .root.Values.securityContext | toYaml | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- if .writesHostsFile }}
volumeMounts:
  - name: hosts
    mountPath: {{ include "tunnel-dns.hostsFile" . | dir }}
{{- end }}
{{- end }}

{{/* Takes `root` and, optionally, `runAsRoot`. It ends with the list of its mounts. */}}
{{- define "tunnel-dns.corednsContainer" -}}
{{- $security := dict "capabilities" (dict "add" (list "NET_BIND_SERVICE")) }}
{{- $security = merge $security (.root.Values.securityContext | default dict) }}
{{- if .runAsRoot }}
{{- $security = include "tunnel-dns.asRoot" $security | fromYaml }}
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
