# Needs the Prometheus Operator. Without it, use scrape-config.yaml and rules.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: node-herald
resources:
  - podmonitors.yaml
  - prometheusrule.yaml
configMapGenerator:
  - name: node-herald-dashboard
    files:
      - node-herald.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/part-of: node-herald
        grafana_dashboard: "1"
