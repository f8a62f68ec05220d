# For `promtool test rules`. The worker "brief" has each trouble too briefly or too mildly for an alert.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="kiln-pods",instance="bad"}', values: 0x70 }
      - { series: 'up{job="kiln-pods",instance="brief"}', values: 1x66 0x3 }
      - { series: 'up{job="other",instance="bad"}', values: 0x70 }
      - { series: 'kiln_worker_accepting{instance="bad"}', values: 0x70 }
      - { series: 'kiln_worker_accepting{instance="brief"}', values: 1x63 0x6 }
      - { series: 'kiln_worker_tools_available{instance="bad"}', values: 0x70 }
      - { series: 'kiln_worker_tools_available{instance="brief"}', values: 1x66 0x3 }
      - { series: 'kiln_worker_actions_total{instance="bad",result="died"}', values: 0+1x70 }
      - { series: 'kiln_worker_actions_total{instance="brief",result="died"}', values: 0x66 3x3 }
      - { series: 'kiln_worker_actions_total{instance="brief",result="finished"}', values: 0+9x70 }
      - { series: kiln_worker_slots, values: 4x70 }
      - { series: kiln_worker_demand_slots, values: 9x70 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="KilnWorkerDown",instance="bad"}', value: 1 }
          - { labels: '{alertname="KilnWorkerBenched",instance="bad"}', value: 1 }
          - { labels: '{alertname="KilnWorkerWithoutTools",instance="bad"}', value: 1 }
          - { labels: '{alertname="KilnActionsDying",instance="bad"}', value: 1 }
          - { labels: '{alertname="KilnFarmTooSmall"}', value: 1 }
      - expr: ALERTS{alertname="KilnFarmTooSmall",alertstate="firing"}
        eval_time: 50m
        exp_samples: []
