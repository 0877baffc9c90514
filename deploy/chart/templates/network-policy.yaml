{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "tunnel-dns.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "tunnel-dns.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  # The probes need no rule: a pod's own node can always reach it.
  ingress:
    - ports:
        - { port: 8080, protocol: TCP }
        {{- if .Values.dns.enabled }}
        - { port: 9153, protocol: TCP }
        {{- end }}
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if .Values.dns.enabled }}
    - ports:
        - { port: 1053, protocol: UDP }
        - { port: 1053, protocol: TCP }
      {{- with $policy.dnsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
