# apiserver.wiring=auto: restarts each kube-apiserver once. It needs ../host-resolver. See docs/setup.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - agent.yaml
patches:
  - target: { kind: Deployment, name: tunnel-dns-controller }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --wiring-configmap=tunnel-dns-controller-wiring }
