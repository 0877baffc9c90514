{{- define "tunnel-dns.clusterDNS" -}}
{{- .Values.dns.clusterDNS | default (lookup "v1" "Service" "kube-system" "kube-dns" | dig "spec" "clusterIP" "10.96.0.10") }}
{{- end }}

{{- define "tunnel-dns.hostsOptions" -}}
ttl {{ .Values.dns.ttl }}
reload 50ms
# The tunnel's address has thousands of names.
no_reverse
{{- end }}

{{- define "tunnel-dns.corefile" -}}
# Node names come first, whatever their domain. Nothing is cached, so a name answers as soon as it exists.
.:1053 {
    errors
    {{- if .Values.dns.queryLog }}
    log
    {{- end }}
    # Closes at SIGTERM. kube-proxy moves UDP flows off a pod only once it is not ready.
    ready :8181
    # The default port, 8080, is the controller's.
    health :8082 {
        # Keeps answering until the flows have moved.
        lameduck 10s
    }
    prometheus :9153
    hosts {{ include "tunnel-dns.hostsFile" . }} {
        {{- include "tunnel-dns.hostsOptions" . | nindent 8 }}
        fallthrough
    }
    forward . 127.0.0.1:1054 {
        # Limits a forwarding loop. The loop plugin would exit, and then no node name would resolve.
        max_concurrent 500
    }
}

# All other names are routed here, so that the hosts file is loaded only once.
{{ .Values.controller.clusterDomain | lower | trimSuffix "." }}:1054 in-addr.arpa:1054 ip6.arpa:1054 {
    bind 127.0.0.1
    errors
    forward . {{ include "tunnel-dns.clusterDNS" . }}
}
.:1054 {
    bind 127.0.0.1
    errors
    forward . {{ join " " .Values.dns.upstreams | default "/etc/resolv.conf" }}
}
{{- end }}
