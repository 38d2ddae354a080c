# For a Prometheus that runs in the cluster without the Operator. Its account must list and watch
# pods, and get /metrics, as Prometheus's own chart and example allow. Merge this
# into its config, and put the chart's two rule files beside that.
rule_files: [agent.yaml, cluster.yaml]
scrape_configs:
  - job_name: cpuwarden
    scrape_interval: 30s
    scheme: https
    # With the chart's web.tlsSecret, give ca_file and server_name instead.
    tls_config: {insecure_skip_verify: true}
    authorization: {credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token}
    kubernetes_sd_configs:
      - role: pod
        # Any tenant can put these labels on a pod, so name the chart's namespace.
        namespaces: {names: [cpuwarden]}
    relabel_configs:
      - action: keep
        source_labels:
          - __meta_kubernetes_pod_label_app_kubernetes_io_name
          - __meta_kubernetes_pod_label_app_kubernetes_io_component
          - __meta_kubernetes_pod_container_port_name
        regex: cpuwarden;agent;metrics
      - {action: drop, source_labels: [__meta_kubernetes_pod_phase], regex: Failed|Succeeded}
      # Add no namespace, pod or container label: in the metrics those name the workload.
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: node}
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: instance}

  - job_name: cpuwarden-cluster
    scrape_interval: 30s
    scheme: https
    tls_config: {insecure_skip_verify: true}
    authorization: {credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [cpuwarden]}
    relabel_configs:
      - action: keep
        source_labels:
          - __meta_kubernetes_pod_label_app_kubernetes_io_name
          - __meta_kubernetes_pod_label_app_kubernetes_io_component
          - __meta_kubernetes_pod_container_port_name
        regex: cpuwarden;cluster;metrics
      - {action: drop, source_labels: [__meta_kubernetes_pod_phase], regex: Failed|Succeeded}
