# Needs the custom metric that deploy/prometheus/adapter.yaml provides.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: kiln-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: kiln-worker }
  # Workers report the demand, so one must always run.
  minReplicas: 1
  maxReplicas: 32
  metrics:
    - type: Pods
      pods:
        metric: { name: kiln_worker_demand_ratio }
        # A slot for each action that could run.
        target: { type: AverageValue, averageValue: "1" }
  behavior:
    scaleUp:
      policies:
        - { type: Pods, value: 16, periodSeconds: 30 }
    # A pod's store goes with it, so pods outlast the pauses between builds.
    scaleDown:
      stabilizationWindowSeconds: 600
