{{- /*
A ConfigMap that exists while Helm runs, so that no agent takes the API away from it. The first hook makes it, and the
second replaces it and is then deleted. `helm template` has no cluster to look in, and so leaves both out.
*/}}
{{- $agent := include "tunnel-dns.agent" . | fromYaml }}
{{- /* On Kubernetes 1.18, Helm 4 never sees a hook become ready. */}}
{{- $hooksHang := and (semverCompare "<1.19-0" .Capabilities.KubeVersion.Version) (not (hasPrefix "v3" .Capabilities.HelmVersion.Version)) }}
{{- if and $agent.enabled (not $hooksHang) (lookup "v1" "Namespace" "" "kube-system") }}
{{- $metadata := dict "root" . "name" (print $agent.reports "-helm-run") "selector" (include "tunnel-dns.agent.selector" .) }}
{{- $begin := dict "helm.sh/hook" "pre-install,pre-upgrade,pre-rollback" "helm.sh/hook-delete-policy" "before-hook-creation" }}
{{- $end := dict "helm.sh/hook" "post-install,post-upgrade,post-rollback,post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" "helm.sh/hook-weight" "1000" }}
{{- range list $begin $end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tunnel-dns.metadata" (merge (dict "annotations" .) $metadata) }}
{{- end }}
{{- end }}
