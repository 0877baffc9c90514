{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/{{ semverCompare "<1.21-0" .Capabilities.KubeVersion.Version | ternary "v1beta1" "v1" }}
kind: PodDisruptionBudget
{{ include "tunnel-dns.metadata" (dict "root" .) }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "tunnel-dns.selector" . | nindent 6 }}
{{- end }}
