# The rights to drain, for an agent with the component service-account. An eviction does not
# name its pod's node, so each agent can then evict any pod in the cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - pod-policy.yaml
