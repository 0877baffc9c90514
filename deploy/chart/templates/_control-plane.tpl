{{/* What the pods that run on each control-plane host have in common. */}}

{{- define "tunnel-dns.controlPlaneTerms" -}}
{{- range list "control-plane" "master" }}
- matchExpressions:
    - key: node-role.kubernetes.io/{{ . }}
      operator: Exists
{{- end }}
{{- end }}

{{/* The part of a pod's spec that puts it on the network of every control-plane host. */}}
{{- define "tunnel-dns.onControlPlane" -}}
hostNetwork: true
priorityClassName: system-node-critical
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        {{- include "tunnel-dns.controlPlaneTerms" . | trim | nindent 8 }}
tolerations:
  - operator: Exists
{{- end }}

{{/*
The `env` and `hostAliases` with which such a pod uses its host's own kube-apiserver, by a name that every certificate
has. `extraEnv` can name another.
*/}}
{{- define "tunnel-dns.localApiServer" -}}
{{- $server := .Values.hostResolver.apiServer }}
{{- $env := .Values.extraEnv | default list }}
{{- $aliases := .Values.hostAliases | default list }}
{{- $variables := list }}
{{- range $env }}
{{- $variables = append $variables .name }}
{{- end }}
{{- if and $server.address (not (has "KUBERNETES_SERVICE_HOST" $variables)) }}
{{- $aliases = prepend $aliases (dict "ip" $server.address "hostnames" (list "kubernetes.default.svc")) }}
{{- $env = append $env (dict "name" "KUBERNETES_SERVICE_HOST" "value" "kubernetes.default.svc") }}
{{- if not (has "KUBERNETES_SERVICE_PORT" $variables) }}
{{- $env = append $env (dict "name" "KUBERNETES_SERVICE_PORT" "value" (toString $server.port)) }}
{{- end }}
{{- end }}
{{- dict "env" $env "hostAliases" $aliases | toYaml }}
{{- end }}
