{{- /* Fails an upgrade that takes away a resolver which a kube-apiserver asks, as when the values file is forgotten. */}}
{{- if .Release.IsUpgrade }}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- $going := dict }}

{{- /* In every namespace and by any name, since the values that set those may be the forgotten ones. */}}
{{- range concat ((lookup "apps/v1" "DaemonSet" "" "").items | default list) ((lookup "v1" "Service" "" "").items | default list) }}
{{- $annotations := .metadata.annotations | default dict }}
{{- if and (eq (get $annotations "meta.helm.sh/release-name") $.Release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") $.Release.Namespace) }}

{{- with get $annotations "tunnel-dns-controller/address" }}
{{- if not (and $host.enabled (eq . $host.address)) }}
{{- $_ := set $going . "the host resolver" }}
{{- end }}
{{- end }}

{{- $isDns := and .spec.clusterIP (eq (dig "metadata" "labels" "app.kubernetes.io/component" "" .) "dns") }}
{{- $isOurs := eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "tunnel-dns-controller" }}
{{- $stays := and $.Values.dns.enabled (eq .metadata.name $.Values.dns.service.name) (eq .metadata.namespace $.Values.namespace) }}
{{- if and $isDns $isOurs (not $stays) }}
{{- $_ := set $going .spec.clusterIP (print "the Service " .metadata.name) }}
{{- end }}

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
