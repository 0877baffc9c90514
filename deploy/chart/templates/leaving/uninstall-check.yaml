{{- /*
Fails `helm uninstall` while a kube-apiserver asks one of our resolvers. `helm template` has no cluster to look in,
and so leaves this out: kubectl would run a hook at once, like any other object.
*/}}
{{- include "tunnel-dns.dropNulls" .Values }}
{{- $host := include "tunnel-dns.hostResolver" . | fromYaml }}
{{- if and (or $host.enabled .Values.dns.enabled) (lookup "v1" "Namespace" "" "kube-system") }}
{{- $account := include "tunnel-dns.serviceAccount" . }}
{{- $selector := dict "app.kubernetes.io/name" "tunnel-dns-controller-uninstall-check" "app.kubernetes.io/instance" (include "tunnel-dns.instance" .) | toYaml }}
{{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}

{{- if .Values.rbac.create }}
{{- $first := merge (dict "helm.sh/hook-weight" "-1") $hook }}
{{- $metadata := dict "root" . "selector" $selector "annotations" $first }}
{{- $rules := dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "list") | list | toYaml }}
{{- $inSystem := merge (dict "suffix" "-uninstall-pods" "namespace" "kube-system") $metadata }}
{{- include "tunnel-dns.grant" (dict "kind" "Role" "rules" $rules "account" $account "metadata" $inSystem) }}
{{- if .Values.dns.enabled }}
{{- $rules = dict "apiGroups" (list "") "resources" (list "services") "resourceNames" (list .Values.dns.service.name) "verbs" (list "get") | list | toYaml }}
{{- include "tunnel-dns.grant" (dict "kind" "Role" "rules" $rules "account" $account "metadata" (merge (dict "suffix" "-uninstall-service") $metadata)) }}
{{- end }}
{{- end }}

{{- /* Helm prints the log from 3.18, and only if `kubectl logs` works. It always prints the name. */}}
{{- $suffix := ".kube-apiserver-may-still-ask-it.set-apiserver.wiring-to-undo-first.describe-this-pod" }}
{{- $annotations := merge (dict "helm.sh/hook-output-log-policy" "hook-failed") $hook (.Values.podAnnotations | default dict) }}
{{- $annotations = include "tunnel-dns.podAnnotations" (dict "root" . "annotations" $annotations "container" "check") | fromYaml }}
{{- $release := printf "--namespace %s" .Release.Namespace }}
---
apiVersion: v1
kind: Pod
{{ include "tunnel-dns.metadata" (dict "root" . "suffix" $suffix "selector" $selector "labels" .Values.podLabels "annotations" $annotations) }}
spec:
  restartPolicy: Never
  # Ends the wait for an image that cannot be pulled.
  activeDeadlineSeconds: 150
  serviceAccountName: {{ quote $account }}
  {{- with .Values.priorityClassName }}
  priorityClassName: {{ quote . }}
  {{- end }}
  {{- include "tunnel-dns.oneOffPodSpec" . | nindent 2 }}
  containers:
    - name: check
      {{- include "tunnel-dns.ourImage" . | nindent 6 }}
      args:
        - check-unwired
        - --namespace={{ .Values.namespace }}
        # The undo has just restarted kube-apiserver, and kube-proxy may back off twice for a minute before it notices.
        - --wait-for-api=2m
        {{- if $host.enabled }}
        - --nameserver={{ $host.address }}
        {{- end }}
        {{- if .Values.dns.enabled }}
        - --dns-service={{ .Values.dns.service.name }}
        {{- end }}
        {{- $agent := include "tunnel-dns.agent" . | fromYaml }}
        {{- if $agent.enabled }}
        - --wiring-configmap={{ $agent.reports }}
        {{- end }}
        # Helm marks the release as "uninstalling" before it runs a hook, and refuses to upgrade such a release.
        - |-
          --advice=Nothing was removed. Have Helm take the release back into use, and undo the wiring:
            helm rollback {{ .Release.Name }} {{ .Release.Revision }} {{ $release }}
            {{ include "tunnel-dns.howToUnwire" . }}
          Or undo it by hand, as root on each control-plane host in turn:
            {{ include "tunnel-dns.howToUnwireByHand" . }}
          Uninstall again once "tunnel-dns-controller status" shows each host as unwired.
          If this check cannot run, and you know that no kube-apiserver is wired, skip it:
            helm uninstall {{ .Release.Name }} {{ $release }} --no-hooks
      {{- with .Values.extraEnv }}
      env:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
