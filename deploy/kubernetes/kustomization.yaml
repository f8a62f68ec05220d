apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kiln
resources:
  - namespace.yaml
  - workers.yaml
  - service.yaml
  - autoscaler.yaml
images:
  - name: kiln-worker
    newName: registry.example.com/kiln-worker
    newTag: 0.1.0
# patches:
#   - path: own-processes.yaml
