# Headless: the name stands for every ready pod, and a build connects to each.
apiVersion: v1
kind: Service
metadata:
  name: kiln-workers
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: kiln-worker
  ports:
    - name: kiln
      port: 7400
      targetPort: kiln
