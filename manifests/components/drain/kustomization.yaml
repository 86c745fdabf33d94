# The agent cordons and drains its node before a termination or a reboot by the cloud.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DaemonSet, name: herald-agent}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --drain}
