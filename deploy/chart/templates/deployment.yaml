{{- include "tunnel-dns.dropNulls" .Values }}
{{- $selector := include "tunnel-dns.selector" . | fromYaml }}
{{- $dns := .Values.dns.enabled }}
{{- $corefile := "" }}
{{- if $dns }}
{{- $corefile = include "tunnel-dns.corefile" . }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{ include "tunnel-dns.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tunnel-dns.labels" (dict "root" . "extra" .Values.podLabels) | nindent 8 }}
      annotations:
        {{- include "tunnel-dns.podAnnotations" (dict "root" . "annotations" .Values.podAnnotations "corefile" $corefile) | nindent 8 }}
    spec:
      serviceAccountName: {{ include "tunnel-dns.serviceAccount" . | quote }}
      {{- include "tunnel-dns.podSpec" . | nindent 6 }}
      {{- range $key := list "priorityClassName" "hostAliases" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $ours := dict "labelSelector" (.labelSelector | default (dict "matchLabels" $selector)) }}
        {{- merge $ours . | list | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      containers:
        - {{ include "tunnel-dns.controllerContainer" (dict "root" . "port" "probes" "writesHostsFile" $dns) | indent 10 | trim }}
          args:
            {{- include "tunnel-dns.flags" (dict "root" . "controller" .Values.controller) | nindent 12 }}
            {{- if $dns }}
            - --hosts-file={{ include "tunnel-dns.hostsFile" . }}
            {{- end }}
            {{- $agent := include "tunnel-dns.agent" . | fromYaml }}
            {{- if $agent.enabled }}
            - --wiring-configmap={{ $agent.reports }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          # Before Kubernetes 1.20, a server-side apply needs each port's protocol.
          ports:
            - { name: metrics, containerPort: 8080, protocol: TCP }
            - { name: probes, containerPort: 8081, protocol: TCP }
      {{- if $dns }}
        - {{ include "tunnel-dns.corednsContainer" (dict "root" .) | indent 10 | trim }}
          ports:
            - { name: dns, containerPort: 1053, protocol: UDP }
            - { name: dns-tcp, containerPort: 1053, protocol: TCP }
            - { name: dns-ready, containerPort: 8181, protocol: TCP }
            - { name: dns-health, containerPort: 8082, protocol: TCP }
            - { name: dns-metrics, containerPort: 9153, protocol: TCP }
          readinessProbe:
            httpGet:
              path: /ready
              port: dns-ready
            # It has to fail well within the Corefile's lameduck.
            periodSeconds: 1
            failureThreshold: 3
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /health
              port: dns-health
            timeoutSeconds: 5
            failureThreshold: 6
      volumes:
        # In memory, so that a full disk on the node cannot stop the records.
        - name: hosts
          emptyDir:
            medium: Memory
            sizeLimit: 32Mi
        - name: corefile
          configMap:
            name: {{ include "tunnel-dns.name" . }}-corefile
      {{- end }}
