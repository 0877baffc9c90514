{{/* The commands that take our resolvers out of kube-apiserver: on every host, and on one. */}}
{{- define "tunnel-dns.howToUnwire" -}}
{{- $isDependency := contains "/charts/" .Template.BasePath }}
{{- $chart := ternary "YOUR_CHART" "deploy/chart" $isDependency }}
{{- $prefix := ternary (print .Chart.Name ".") "" $isDependency -}}
helm upgrade {{ .Release.Name }} {{ $chart }} --namespace {{ .Release.Namespace }} --reset-then-reuse-values --set {{ $prefix }}apiserver.wiring=undo
{{- end }}

{{- define "tunnel-dns.howToUnwireByHand" -}}
tunnel-dns-controller setup apiserver --undo --write --manifest /etc/kubernetes/manifests/kube-apiserver.yaml
{{- end }}
