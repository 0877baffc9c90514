{{- include "tunnel-dns.dropNulls" .Values }}
{{- $agent := include "tunnel-dns.agent" . | fromYaml }}
{{- if $agent.enabled }}
{{- $selector := include "tunnel-dns.agent.selector" . }}
{{- $apiServer := include "tunnel-dns.localApiServer" . | fromYaml }}
{{- $security := include "tunnel-dns.asRoot" (merge (dict "runAsGroup" 0) (omit (.Values.securityContext | default dict) "runAsGroup")) }}
{{- $manifests := dir $agent.manifest }}
{{- $folders := dict "manifests" $manifests "backups" (print $manifests "/../tunnel-dns-controller-backups" | clean) "patches" (clean $agent.kubeadmPatches) }}
{{- if hasPrefix (print $folders.patches "/") (print $manifests "/") }}
{{- fail "apiserver.kubeadmPatches holds the static pods. Give it a folder of patches alone, such as /etc/kubernetes/patches." }}
{{- end }}

{{- $placement := include "tunnel-dns.onControlPlane" . | fromYaml }}
{{- with include "tunnel-dns.agent.notOn" . | fromYamlArray }}
{{- $notOn := . }}
{{- range $placement.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms }}
{{- $_ := set . "matchFields" $notOn }}
{{- end }}
{{- end }}
{{- $timeout := include "tunnel-dns.seconds" $agent.timeout }}
{{- if lt (int $timeout) 1 }}
{{- fail "apiserver.timeout is under a second. Give kube-apiserver time to restart, such as 5m." }}
{{- end }}
# The agents keep their reports here, each under the name of its Node.
apiVersion: v1
kind: ConfigMap
{{ include "tunnel-dns.metadata" (dict "root" . "name" $agent.reports "selector" $selector "annotations" (dict "tunnel-dns-controller/wiring" $agent.wiring)) }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "tunnel-dns.metadata" (dict "root" . "name" $agent.name "selector" $selector) }}
spec:
  updateStrategy:
    type: RollingUpdate
    # Nothing depends on a running agent, and a host that is down must not keep a new mode from the others.
    rollingUpdate:
      maxUnavailable: 100%
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tunnel-dns.labels" (dict "root" . "selector" $selector "extra" $agent.podLabels) | nindent 8 }}
      annotations:
        {{- include "tunnel-dns.podAnnotations" (dict "root" . "annotations" $agent.podAnnotations "container" "agent") | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $agent.account }}
      {{- toYaml $placement | nindent 6 }}
      {{- include "tunnel-dns.podSpec" . | nindent 6 }}
      {{- with $apiServer.hostAliases }}
      hostAliases:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      initContainers:
        # The kubelet starts no container until this file exists, so no folder is made on a host with no static pod.
        - name: find-static-pod
          {{- include "tunnel-dns.ourImage" . | nindent 10 }}
          args: [--version]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - { name: static-pod, mountPath: /host/static-pod, readOnly: true }
      containers:
        - name: agent
          {{- include "tunnel-dns.ourImage" . | nindent 10 }}
          args:
            - agent
            - --namespace={{ .Values.namespace }}
            - --wiring-configmap={{ $agent.reports }}
            - --nameserver={{ .Values.hostResolver.address }}
            - --manifest={{ $agent.manifest }}
            - --kubeadm-patches={{ $folders.patches }}
            - --resolv-conf=/host/resolv.conf
            - --hosts-file=/host/hosts
            - --quiet-period={{ include "tunnel-dns.seconds" $agent.quietPeriod }}s
            - --timeout={{ $timeout }}s
            {{- range $key, $value := merge (pick $agent "kubeletCa") (pick .Values.controller "clusterDomain" "logLevel" "logFormat") }}
            {{- with $value }}
            - --{{ kebabcase $key }}={{ . }}
            {{- end }}
            {{- end }}
          env:
            - { name: TUNNEL_DNS_WIRING, value: {{ $agent.wiring }} }
            - { name: TUNNEL_DNS_RETRY, value: {{ int $agent.retry | quote }} }
            - { name: TUNNEL_DNS_NODE, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            {{- with $apiServer.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          # Root owns the manifest, and an owner needs no capability.
          securityContext:
            {{- $security | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # At the host's own paths, which the journal of a change shares with `setup apiserver`.
            {{- range $name, $path := $folders }}
            - { name: {{ $name }}, mountPath: {{ $path }} }
            {{- end }}
            # The pod's own two files are copies, and its nameservers are the kubelet's choice.
            - { name: resolv-conf, mountPath: /host/resolv.conf, readOnly: true }
            - { name: hosts, mountPath: /host/hosts, readOnly: true }
      # An agent that is told to stop first finishes its wait, and any restore.
      terminationGracePeriodSeconds: {{ add (mul 2 $timeout) 30 }}
      volumes:
        - { name: static-pod, hostPath: { path: {{ $agent.manifest }}, type: File } }
        # With no type, a missing folder is made only when the container starts.
        {{- range $name, $path := $folders }}
        - { name: {{ $name }}, hostPath: { path: {{ $path }} } }
        {{- end }}
        - { name: resolv-conf, hostPath: { path: /etc/resolv.conf, type: File } }
        - { name: hosts, hostPath: { path: /etc/hosts, type: File } }
{{- end }}
