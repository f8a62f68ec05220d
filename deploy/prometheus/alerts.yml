groups:
  - name: kiln
    rules:
      - alert: KilnWorkerDown
        expr: up{job=~"kiln-.*"} == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      # Longer than a drain.
      - alert: KilnWorkerBenched
        expr: kiln_worker_accepting == 0
        for: 10m
        annotations:
          summary: "{{ $labels.instance }} takes no actions. Its /healthz says why."

      - alert: KilnWorkerWithoutTools
        expr: kiln_worker_tools_available == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} cannot make a sandbox. Its /healthz says why."

      - alert: KilnActionsDying
        expr: increase(kiln_worker_actions_total{result="died"}[15m]) > 10
        annotations:
          summary: "Actions keep dying on {{ $labels.instance }}."

      - alert: KilnFarmTooSmall
        expr: sum(kiln_worker_demand_slots) > 2 * sum(kiln_worker_slots)
        for: 1h
        annotations:
          summary: "For an hour, builds have wanted more than twice the farm's slots."
