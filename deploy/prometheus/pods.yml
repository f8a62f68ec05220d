# Prometheus's settings for deploy/kubernetes. Its service account must be allowed to list and watch the pods.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: kiln-pods
    scrape_interval: 10s
    kubernetes_sd_configs:
      - role: pod
        namespaces: { names: [kiln] }
    relabel_configs:
      - source_labels:
          - __meta_kubernetes_pod_label_app_kubernetes_io_name
          - __meta_kubernetes_pod_container_port_name
          - __meta_kubernetes_pod_phase
        regex: kiln-worker;http;Running
        action: keep
      # The adapter finds a series' pod by these two.
      - { source_labels: [__meta_kubernetes_namespace], target_label: namespace }
      - { source_labels: [__meta_kubernetes_pod_name], target_label: pod }
