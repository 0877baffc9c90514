{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- if and $host.enabled $host.exposeMetrics .Values.monitoring.serviceMonitor.enabled }}
{{- $selector := include "tunnel-dns.hostResolver.selector" . }}
{{- $ports := dict "metrics" $host.ports.metrics "dns-metrics" $host.ports.dnsMetrics }}
{{- $node := dict "action" "replace" "sourceLabels" (list "__meta_kubernetes_pod_node_name") "targetLabel" "node" }}
{{- $names := dict "name" $host.name "service" $host.metricsService }}
{{- include "tunnel-dns.scrape" (merge (dict "root" . "ports" $ports "selector" $selector "pods" (include "tunnel-dns.hostResolver.pods" .) "relabelings" (list $node)) $names) }}
{{- end }}
