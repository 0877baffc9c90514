{{- if .Values.dns.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "tunnel-dns.metadata" (dict "root" . "suffix" "-corefile") }}
data:
  Corefile: |
    {{- include "tunnel-dns.corefile" . | nindent 4 }}
---
{{- $service := .Values.dns.service }}
{{- $labels := dict "app.kubernetes.io/component" "dns" }}
apiVersion: v1
kind: Service
{{ include "tunnel-dns.metadata" (dict "root" . "name" $service.name "labels" $labels "annotations" $service.annotations) }}
spec:
  {{- with $service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector:
    {{- include "tunnel-dns.serviceSelector" . | nindent 4 }}
  ports:
    - name: dns
      port: 53
      protocol: UDP
      targetPort: dns
    - name: dns-tcp
      port: 53
      protocol: TCP
      targetPort: dns-tcp
{{- end }}
