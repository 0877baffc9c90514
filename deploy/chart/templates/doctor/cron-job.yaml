{{- include "tunnel-dns.dropNulls" .Values }}
{{- $doctor := include "tunnel-dns.doctor" . | fromYaml }}
{{- if $doctor.enabled }}
{{- $selector := include "tunnel-dns.doctor.selector" . }}
apiVersion: {{ semverCompare "<1.21-0" .Capabilities.KubeVersion.Version | ternary "batch/v1beta1" "batch/v1" }}
kind: CronJob
{{ include "tunnel-dns.metadata" (dict "root" . "name" $doctor.name "selector" $selector) }}
spec:
  schedule: {{ quote $doctor.schedule }}
  concurrencyPolicy: Forbid
  # Without a deadline, older versions of Kubernetes give up on a CronJob that has missed 100 runs.
  startingDeadlineSeconds: 300
  # The alert compares the last of each.
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata:
      labels:
        {{- include "tunnel-dns.labels" (dict "root" . "selector" $selector) | nindent 8 }}
    spec:
      # A fault must show twice. A Job deletes the pods that are left at its deadline, such as one with no image.
      backoffLimit: 1
      activeDeadlineSeconds: 600
      template:
        metadata:
          labels:
            {{- include "tunnel-dns.labels" (dict "root" . "selector" $selector "extra" .Values.podLabels) | nindent 12 }}
          annotations:
            {{- include "tunnel-dns.podAnnotations" (dict "root" . "annotations" .Values.podAnnotations "container" "doctor") | nindent 12 }}
        spec:
          {{- include "tunnel-dns.doctor.podSpec" . | nindent 10 }}
{{- end }}
