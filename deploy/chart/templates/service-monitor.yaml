{{- if .Values.monitoring.serviceMonitor.enabled }}
{{- $name := include "tunnel-dns.name" . }}
{{- $ports := dict "metrics" 8080 }}
{{- if .Values.dns.enabled }}
{{- $_ := set $ports "dns-metrics" 9153 }}
{{- end }}
{{- $selectors := dict "selector" (include "tunnel-dns.selector" .) "pods" (include "tunnel-dns.serviceSelector" .) }}
{{- include "tunnel-dns.scrape" (merge (dict "root" . "name" $name "service" (print $name "-metrics") "ports" $ports) $selectors) }}
{{- end }}
