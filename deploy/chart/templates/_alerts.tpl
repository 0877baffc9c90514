{{/* Every alert, as a YAML list. `enabled: false` marks one that these values leave nothing to watch for. */}}
{{- define "tunnel-dns.alerts" -}}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- $namespace := printf "namespace=%q" .Values.namespace }}
{{- $ours := .Values.monitoring.alerts.selector | default (printf "job=\"%s-metrics\", %s" (include "tunnel-dns.name" .) $namespace) }}
{{- $hosts := printf "job=%q, %s" $host.metricsService $namespace }}
{{- $jobs := list $ours }}
{{- if and $host.enabled $host.exposeMetrics }}
{{- $jobs = append $jobs $hosts }}
{{- end }}
{{- $refused := "no_node_address|node_name_refused|hostname_refused|name_protected|name_taken|tunnel_bypassed" }}
{{- $periodSeconds := include "tunnel-dns.seconds" .Values.controller.dnsSyncPeriod }}
- alert: TunnelDNSNotAnswering
  enabled: {{ .Values.dns.enabled }}
  expr: |-
    absent(coredns_hosts_entries{ {{- $ours -}} } > 0)
  for: 2m
  severity: critical
  summary: No replica's CoreDNS serves the records, so clients of the DNS Service cannot resolve any node.
- alert: TunnelDNSHostResolverDown
  enabled: {{ $host.enabled }}
  expr: |-
    {{- include "tunnel-dns.hostsWithout" (dict "root" . "daemonSet" $host.name "port" "dns-metrics") | nindent 4 }}
  for: 5m
  severity: critical
  summary: {{`Control-plane host {{ $labels.node }} has no ready resolver, so its kube-apiserver may not reach any kubelet.`}}
- alert: TunnelDNSHostWriterDown
  enabled: {{ $host.enabled }}
  expr: |-
    {{- include "tunnel-dns.hostsWithout" (dict "root" . "daemonSet" $host.writer "port" "metrics") | nindent 4 }}
  for: 5m
  severity: warning
  summary: {{`Control-plane host {{ $labels.node }} has no ready writer, so its resolver does not follow the nodes.`}}
- alert: TunnelDNSAPIServerNotWired
  enabled: {{ ne .Values.apiserver.wiring "undo" }}
  {{- /* ALERTS keeps it firing once the last wired kube-apiserver is more than a week ago. */}}
  expr: |-
    {{- range $index, $half := list (list "apiservers" "prefers_hostname") (list "apiserver_nameservers" "in_cluster") }}
    {{ if $index }}or {{ end }}max by (namespace, job) (tunnel_dns_{{ first $half }}{ {{- $ours }}, {{ last $half }}="false"}) > 0
    and on (namespace, job) (
      max_over_time(tunnel_dns_{{ first $half }}{ {{- $ours }}, {{ last $half }}="true"}[7d]) > 0
      {{- if not $index }}
      or count_over_time(ALERTS{alertname="TunnelDNSAPIServerNotWired", alertstate="firing"}[1h])
      {{- end }}
    )
    {{- end }}
  for: 15m
  severity: critical
  summary: {{`The wiring is lost in {{ $value }} of the kube-apiservers, so their calls do not go through the tunnel.`}}
- alert: TunnelDNSWiringStopped
  enabled: {{ ne .Values.apiserver.wiring "manual" }}
  expr: |-
    max by (namespace, job, node, state, reason) (tunnel_dns_wiring{ {{- $ours }}, state=~"refused|restored"})
  for: 10m
  severity: warning
  summary: {{`The change to kube-apiserver on {{ $labels.node }} was {{ $labels.state }} ({{ $labels.reason }}), and needs a person.`}}
- alert: TunnelDNSWiringWaiting
  enabled: {{ ne .Values.apiserver.wiring "manual" }}
  {{- /* A halted host waits for one that has an alert of its own. */}}
  expr: |-
    max by (namespace, job, node) (tunnel_dns_wiring{ {{- $ours }}, state="waiting", reason!="halted"})
  for: 1h
  severity: warning
  summary: {{`The change to kube-apiserver on {{ $labels.node }} has been waiting for an hour.`}}
- alert: TunnelDNSAgentDown
  enabled: {{ ne .Values.apiserver.wiring "manual" }}
  expr: |-
    max(kube_daemonset_status_number_unavailable{ {{- $namespace }}, daemonset="{{ (include "tunnel-dns.agent" . | fromYaml).name }}"}) > 0
  for: 15m
  severity: warning
  summary: {{`The agent is not running on {{ $value }} of the control-plane hosts, so nothing wires them again after an upgrade.`}}
- alert: TunnelDNSNoLeader
  expr: |-
    absent(tunnel_dns_leader{ {{- $ours -}} } == 1)
  for: 5m
  severity: critical
  summary: No replica is the leader, so the ConfigMap and the tunnel's ports are not updated.
- alert: TunnelDNSInputStale
  expr: |-
    {{- range $index, $job := $jobs }}
    {{ if $index }}or {{ end }}tunnel_dns_problems{ {{- $job }}, reason="input_stale"} > 0
    {{- end }}
  for: 2m
  severity: warning
  summary: {{`Replica {{ or $labels.pod $labels.instance }} cannot read the cluster, so its records may be out of date.`}}
- alert: TunnelDNSWriteFailed
  expr: |-
    max by (namespace, job) (tunnel_dns_problems{ {{- $ours }}, reason="write_failed"}) > 0
  for: 2m
  severity: warning
  summary: The leader's writes are refused or undone, so the ConfigMap or the tunnel's ports are out of date.
- alert: TunnelDNSSyncStale
  expr: |-
    time() - tunnel_dns_last_sync_timestamp_seconds{ {{- $ours -}} } > {{ add (mul 2 $periodSeconds) 60 }}
  for: 5m
  severity: warning
  summary: {{`Replica {{ or $labels.pod $labels.instance }} has not completed a sync for two resync periods.`}}
- alert: TunnelDNSNoTunnelAddress
  expr: |-
    max by (namespace, job) (tunnel_dns_problems{ {{- $ours }}, reason="no_tunnel_address"}) > 0
  for: 5m
  severity: critical
  summary: The tunnel has no usable address, so no new edge node can be reached by name.
- alert: TunnelDNSTunnelDown
  expr: |-
    max by (namespace, job) (tunnel_dns_problems{ {{- $ours }}, reason="tunnel_down"}) > 0
  for: 2m
  severity: critical
  summary: The tunnel server has no ready pod, so kubectl logs fails for every tunnelled node.
- alert: TunnelDNSNameserverGone
  expr: |-
    max by (namespace, job) (tunnel_dns_problems{ {{- $ours }}, reason="nameserver_gone"}) > 0
  for: 2m
  severity: critical
  summary: A kube-apiserver asks a nameserver that is no longer ours, so it cannot find any kubelet.
- alert: TunnelDNSEdgeSelectorUnmatched
  expr: |-
    max by (namespace, job) (tunnel_dns_problems{ {{- $ours }}, reason="edge_selector_unmatched"}) > 0
  for: 2m
  severity: critical
  summary: The edge selector matches none of the edge nodes, or matches every node.
{{- $doctor := include "tunnel-dns.doctor" . | fromYaml }}
- alert: TunnelDNSDoctorFailed
  enabled: {{ $doctor.enabled }}
  {{- /* The newest of the Jobs that have ended. So the alert lasts while the next one runs. */}}
  expr: |-
    count by (namespace) (
      topk by (namespace) (1,
        kube_job_status_start_time{ {{- $namespace }}, job_name=~"{{ $doctor.name }}-.+"}
        and on (namespace, job_name) (kube_job_failed{condition="true"} == 1 or kube_job_complete{condition="true"} == 1)
      )
      and on (namespace, job_name) kube_job_failed{condition="true"} == 1
    )
  for: 2m
  severity: warning
  summary: The last run of doctor has failed, so kubectl logs may fail for some nodes, or for all.
- alert: TunnelDNSDoctorNotRunning
  enabled: {{ $doctor.enabled }}
  {{- /* This time stays in the past while a run is missed. A suspended CronJob has none. */}}
  expr: |-
    absent(kube_cronjob_next_schedule_time{ {{- $namespace }}, cronjob="{{ $doctor.name }}"} > time() - 300)
  for: 15m
  severity: warning
  summary: doctor does not run on its schedule, or kube-state-metrics does not report it.
- alert: TunnelDNSNodesRefused
  expr: |-
    max by (namespace, job, reason) (tunnel_dns_problems{ {{- $ours }}, reason=~"{{ $refused }}"}) > 0
  for: 15m
  severity: warning
  summary: {{`A name is not published for {{ $value }} of the nodes ({{ $labels.reason }}).`}}
- alert: TunnelDNSConfigMapNearLimit
  expr: |-
    max by (namespace, job) (tunnel_dns_configmap_bytes{ {{- $ours -}} }) / (1024 * 1024) > 0.8
  for: 15m
  severity: warning
  summary: {{`The records need {{ $value | humanizePercentage }} of the 1 MiB that a ConfigMap can hold.`}}
- alert: TunnelDNSLogLinesDropped
  expr: |-
    {{- range $index, $job := $jobs }}
    {{ if $index }}or {{ end }}increase(tunnel_dns_log_lines_dropped_total{ {{- $job -}} }[15m]) > 0
    {{- end }}
  for: 5m
  severity: warning
  summary: {{`Replica {{ or $labels.pod $labels.instance }} cannot write its log, and drops lines.`}}
{{- /* Every other reason, so that a new one is never silent. */}}
- alert: TunnelDNSProblem
  expr: |-
    max by (namespace, job, reason) (tunnel_dns_problems{ {{- $ours }}, reason!~"input_stale|write_failed|no_tunnel_address|tunnel_down|nameserver_gone|edge_selector_unmatched|{{ $refused }}"}) > 0
  for: 15m
  severity: warning
  summary: {{`The controller reports {{ $labels.reason }}.`}}
{{- end }}

{{/*
The control-plane hosts with no ready pod of `daemonSet`, whose metrics are on the named `port`. Also takes `root`.
kube-state-metrics also sees a host with no pod, and a pod whose metrics are closed.
*/}}
{{- define "tunnel-dns.hostsWithout" -}}
{{- $host := include "tunnel-dns.hostResolver" .root | fromYaml }}
{{- $namespace := printf "namespace=%q" .root.Values.namespace -}}
count by (node) (
  kube_node_role{role=~"control-plane|master"}
  unless on (node) (
    kube_pod_info{ {{- $namespace }}, created_by_kind="DaemonSet", created_by_name="{{ .daemonSet }}"}
    and on (namespace, pod) kube_pod_status_ready{ {{- $namespace }}, condition="true"} == 1
  )
  {{- if $host.exposeMetrics }}
  or up{job="{{ $host.metricsService }}", {{ $namespace }}, endpoint="{{ .port }}"} == 0
  {{- end }}
)
{{- end }}
