{{- $values := .Values.monitoring.alerts }}
{{- if $values.enabled }}
{{- $alerts := include "tunnel-dns.alerts" . | fromYamlArray }}
{{- $overrides := $values.rules | default dict }}
{{- $names := list }}
{{- range $alerts }}
{{- $names = append $names .alert }}
{{- end }}
{{- range $name, $_ := $overrides }}
{{- if not (has $name $names) }}
{{- fail (printf "monitoring.alerts.rules names %s, which is not an alert. Use one of: %s." $name (join ", " $names)) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "tunnel-dns.metadata" (dict "root" . "namespace" $values.namespace "labels" $values.labels) }}
spec:
  groups:
    - name: {{ include "tunnel-dns.name" . }}
      rules:
        {{- range $alert := $alerts }}
        {{- $override := get $overrides .alert | default dict }}
        {{- if and (dig "enabled" true .) (dig "enabled" true $override) }}
        - alert: {{ .alert }}
          expr: |-
            {{- .expr | nindent 12 }}
          for: {{ .for }}
          labels:
            {{- merge (dict) ($override.labels | default dict) ($values.ruleLabels | default dict) (pick . "severity") | toYaml | nindent 12 }}
          annotations:
            summary: {{ quote .summary }}
            {{- with $values.runbookUrl }}
            runbook_url: {{ printf "%s#%s" . (lower $alert.alert) | quote }}
            {{- else }}
            runbook: docs/monitoring.md#{{ lower .alert }}
            {{- end }}
        {{- end }}
        {{- end }}
{{- end }}
