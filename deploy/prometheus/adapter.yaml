# For prometheus-adapter's --config; in its Helm chart, the list goes under `rules.custom`.
rules:
  - seriesQuery: 'kiln_worker_demand_ratio{namespace!="",pod!=""}'
    resources:
      overrides:
        namespace: { resource: namespace }
        pod: { resource: pod }
    # Averaged, so that a backlog that is gone in seconds starts few pods.
    metricsQuery: max by (<<.GroupBy>>) (avg_over_time(<<.Series>>{<<.LabelMatchers>>}[30s]))
