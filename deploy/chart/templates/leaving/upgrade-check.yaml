{{- /* Fails an upgrade that takes away a resolver which a kube-apiserver asks, as when the values file is forgotten. */}}
{{- if .Release.IsUpgrade }}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- $going := dict }}

{{- $running := lookup "apps/v1" "DaemonSet" .Values.namespace $host.name }}
{{- with dig "metadata" "annotations" "tunnel-dns-controller/address" "" $running }}
{{- if not (and $host.enabled (eq . $host.address)) }}
{{- $_ := set $going . "the host resolver" }}
{{- end }}
{{- end }}

{{- range (lookup "v1" "Service" .Values.namespace "").items }}
{{- $isDns := eq (dig "metadata" "labels" "app.kubernetes.io/component" "" .) "dns" }}
{{- $isOurs := eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "tunnel-dns-controller" }}
{{- $inRelease := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $.Release.Name }}
{{- $stays := and $.Values.dns.enabled (eq .metadata.name $.Values.dns.service.name) }}
{{- if and $isDns $isOurs $inRelease (not $stays) }}
{{- $_ := set $going .spec.clusterIP (print "the Service " .metadata.name) }}
{{- end }}
{{- end }}

{{- if $going }}
{{- range $pod := (lookup "v1" "Pod" "kube-system" "").items }}
{{- range dig "spec" "dnsConfig" "nameservers" list $pod }}
{{- if and (hasKey $going .) (hasPrefix "kube-apiserver" $pod.metadata.name) }}
{{- $cause := printf "These values take away %s at %s, which %s asks." (get $going .) . $pod.metadata.name }}
{{- $fix := printf "Give Helm all of your values, or undo the wiring first:\n  %s" (include "tunnel-dns.howToUnwire" $) }}
{{- fail (printf "%s %s\nOr by hand, as root on each control-plane host in turn:\n  %s" $cause $fix (include "tunnel-dns.howToUnwireByHand" $)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
