# apiserver.wiring=undo. List it after ../agent.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: DaemonSet, name: tunnel-dns-controller-agent }
    patch: |
      - { op: test, path: /spec/template/spec/containers/0/env/0/name, value: TUNNEL_DNS_WIRING }
      - { op: replace, path: /spec/template/spec/containers/0/env/0/value, value: undo }
  - target: { kind: ConfigMap, name: tunnel-dns-controller-wiring }
    patch: |
      - { op: replace, path: /metadata/annotations/tunnel-dns-controller~1wiring, value: undo }
