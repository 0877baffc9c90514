{{- $selector := include "tunnel-dns.selector" . | fromYaml }}
{{- $hostsFolder := include "tunnel-dns.hostsFile" . | dir }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- $_ := set $annotations "kubectl.kubernetes.io/default-container" "controller" }}
{{- if .Values.dns.enabled }}
{{- $_ := set $annotations "checksum/corefile" (include "tunnel-dns.corefile" . | sha256sum) }}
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
        {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "tunnel-dns.serviceAccount" . | quote }}
      # The node's resolvers: CoreDNS forwards to them, and nothing here waits for the cluster's DNS.
      dnsPolicy: Default
      # A Service named tunnel-dns would add TUNNEL_DNS_* variables, which look like settings.
      enableServiceLinks: false
      {{- range $key := list "priorityClassName" "imagePullSecrets" "hostAliases" "nodeSelector" "affinity" "tolerations" }}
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
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: controller
          {{- include "tunnel-dns.image" (dict "image" .Values.image "defaultTag" .Chart.AppVersion) | nindent 10 }}
          args:
            {{- include "tunnel-dns.args" . | nindent 12 }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: probes
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 10
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if .Values.dns.enabled }}
          volumeMounts:
            - name: hosts
              mountPath: {{ $hostsFolder }}
        - name: coredns
          {{- include "tunnel-dns.image" (dict "image" .Values.dns.image) | nindent 10 }}
          args: [-conf, /etc/coredns/Corefile]
          ports:
            - name: dns
              containerPort: 1053
              protocol: UDP
            - name: dns-tcp
              containerPort: 1053
              protocol: TCP
            - name: dns-ready
              containerPort: 8181
            - name: dns-health
              containerPort: 8082
            - name: dns-metrics
              containerPort: 9153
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
          resources:
            {{- toYaml .Values.dns.resources | nindent 12 }}
          # From 1.11 the official binary has the file capability NET_BIND_SERVICE, and cannot start without it, on any port.
          securityContext:
            {{- $bind := dict "capabilities" (dict "add" (list "NET_BIND_SERVICE")) }}
            {{- merge $bind (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: hosts
              mountPath: {{ $hostsFolder }}
              readOnly: true
            - name: corefile
              mountPath: /etc/coredns
              readOnly: true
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
