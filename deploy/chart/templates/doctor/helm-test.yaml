{{- /*
`helm template` has no cluster to look in, and so leaves this out: kubectl would run a hook at once, like any other
object. The pod stays after the test, for `helm test --logs` and for `kubectl describe`.
*/}}
{{- include "tunnel-dns.dropNulls" .Values }}
{{- $doctor := include "tunnel-dns.doctor" . | fromYaml }}
{{- if and $doctor.enabled (lookup "v1" "Namespace" "" "kube-system") }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
{{- $annotations := merge $hook (.Values.podAnnotations | default dict) }}
{{- $annotations = include "tunnel-dns.podAnnotations" (dict "root" . "annotations" $annotations "container" "doctor") | fromYaml }}
{{- $selector := include "tunnel-dns.doctor.selector" . }}
apiVersion: v1
kind: Pod
{{ include "tunnel-dns.metadata" (dict "root" . "name" $doctor.name "suffix" "-test" "selector" $selector "labels" .Values.podLabels "annotations" $annotations) }}
spec:
  # Ends the wait for an image that cannot be pulled, before Helm's own timeout does.
  activeDeadlineSeconds: 240
  {{- include "tunnel-dns.doctor.podSpec" . | nindent 2 }}
{{- end }}
