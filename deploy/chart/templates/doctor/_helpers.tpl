{{/* The values under `doctor`, and the names that follow from them. A CronJob's name has at most 52 characters. */}}
{{- define "tunnel-dns.doctor" -}}
{{- $doctor := deepCopy (.Values.doctor | default dict) }}
{{- $name := print (include "tunnel-dns.name" . | trunc 45) "-doctor" }}
{{- $_ := set $doctor "enabled" ($doctor.enabled | default false) }}
{{- $_ := set $doctor "name" $name }}
{{- $_ := set $doctor "account" (dig "serviceAccount" "name" "" $doctor | default $name) }}
{{- toYaml $doctor }}
{{- end }}

{{- define "tunnel-dns.doctor.selector" -}}
app.kubernetes.io/name: tunnel-dns-controller-doctor
app.kubernetes.io/instance: {{ include "tunnel-dns.instance" . | quote }}
{{- end }}

{{- define "tunnel-dns.doctor.podSpec" -}}
restartPolicy: Never
serviceAccountName: {{ (include "tunnel-dns.doctor" . | fromYaml).account | quote }}
{{ include "tunnel-dns.oneOffPodSpec" . }}
containers:
  - name: doctor
    {{- include "tunnel-dns.ourImage" . | nindent 4 }}
    # The first two choose the Deployment, which has the other settings.
    args:
      - doctor
      - --namespace={{ .Values.namespace }}
      - --profile={{ .Values.controller.profile }}
      - --termination-log=/dev/termination-log
      # The install has just restarted kube-apiserver, and kube-proxy may back off twice for a minute before it notices.
      - --wait-for-api=2m
    {{- with .Values.extraEnv }}
    env:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    resources:
      {{- toYaml .Values.resources | nindent 6 }}
    securityContext:
      {{- toYaml .Values.securityContext | nindent 6 }}
    # For an error that leaves no report.
    terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
