# For a Prometheus with no operator: add these jobs to prometheus.yml, and rules.yaml to its rule_files.
scrape_configs:
  - job_name: herald-agent
    scrape_interval: 30s
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [node-herald]}
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: herald-agent;metrics
      - action: drop
        source_labels: [__meta_kubernetes_pod_phase]
        regex: Failed|Succeeded
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: node}
  # No node label here: in the controller's series it names the node that is being upgraded.
  - job_name: herald-controller
    scrape_interval: 30s
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [node-herald]}
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: herald-controller;metrics
      - action: drop
        source_labels: [__meta_kubernetes_pod_phase]
        regex: Failed|Succeeded
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
