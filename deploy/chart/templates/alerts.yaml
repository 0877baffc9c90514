{{- /* Takes `root` and `alert`. */}}
{{- define "tunnel-dns.runbook" -}}
{{- with .root.Values.monitoring.alerts.runbookUrl -}}
runbook_url: {{ printf "%s#%s" . (lower $.alert) | quote }}
{{- else -}}
runbook: docs/monitoring.md#{{ lower .alert }}
{{- end }}
{{- end }}

{{- if .Values.monitoring.alerts.enabled }}
{{- $scraped := printf "job=\"%s-metrics\", namespace=\"%s\"" (include "tunnel-dns.name" .) .Values.namespace }}
{{- $ours := .Values.monitoring.alerts.selector | default $scraped }}
{{- /* Helm has no other way to turn a duration into seconds. A bare number is seconds already. */}}
{{- $period := regexReplaceAll "^([0-9]+)$" (.Values.controller.dnsSyncPeriod | toJson | trimAll "\"") "${1}s" }}
{{- $start := toDate "2006" "2000" }}
{{- $periodSeconds := sub (mustDateModify $period $start | unixEpoch) (unixEpoch $start) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "tunnel-dns.metadata" (dict "root" . "labels" .Values.monitoring.alerts.labels) }}
spec:
  groups:
    - name: {{ include "tunnel-dns.name" . }}
      rules:
        - alert: TunnelDNSNoLeader
          expr: |-
            absent(tunnel_dns_leader{ {{- $ours -}} } == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No replica is the leader, so the ConfigMap and the tunnel's ports are not updated.
            {{ include "tunnel-dns.runbook" (dict "root" . "alert" "TunnelDNSNoLeader") }}
        - alert: TunnelDNSSyncStale
          expr: |-
            time() - tunnel_dns_last_sync_timestamp_seconds{ {{- $ours -}} } > {{ add (mul 2 $periodSeconds) 60 }}
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: {{`Replica {{ or $labels.pod $labels.instance }} has not completed a sync for two resync periods.`}}
            {{ include "tunnel-dns.runbook" (dict "root" . "alert" "TunnelDNSSyncStale") }}
        - alert: TunnelDNSNoTunnelAddress
          expr: |-
            max by (namespace, job) (tunnel_dns_problems{ {{- $ours }}, reason="no_tunnel_address"}) > 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: The tunnel has no usable address, so no new edge node can be reached by name.
            {{ include "tunnel-dns.runbook" (dict "root" . "alert" "TunnelDNSNoTunnelAddress") }}
        {{- $refused := "no_node_address|node_name_refused|hostname_refused" }}
        - alert: TunnelDNSNodesRefused
          expr: |-
            max by (namespace, job, reason) (tunnel_dns_problems{ {{- $ours }}, reason=~"{{ $refused }}"}) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: {{`A name is not published for {{ $value }} of the nodes ({{ $labels.reason }}).`}}
            {{ include "tunnel-dns.runbook" (dict "root" . "alert" "TunnelDNSNodesRefused") }}
        - alert: TunnelDNSConfigMapNearLimit
          expr: |-
            max by (namespace, job) (tunnel_dns_configmap_bytes{ {{- $ours -}} }) / (1024 * 1024) > 0.8
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: {{`The records need {{ $value | humanizePercentage }} of the 1 MiB that a ConfigMap can hold.`}}
            {{ include "tunnel-dns.runbook" (dict "root" . "alert" "TunnelDNSConfigMapNearLimit") }}
        # Every other reason, so that a new one is never silent.
        - alert: TunnelDNSProblem
          expr: |-
            max by (namespace, job, reason) (tunnel_dns_problems{ {{- $ours }}, reason!~"no_tunnel_address|{{ $refused }}"}) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: {{`The controller reports {{ $labels.reason }}.`}}
            {{ include "tunnel-dns.runbook" (dict "root" . "alert" "TunnelDNSProblem") }}
{{- end }}
