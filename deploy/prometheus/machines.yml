# Prometheus's settings for a fixed set of workers.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: kiln-machines
    scrape_interval: 10s
    static_configs:
      - targets: [farm1:7401, farm2:7401]
