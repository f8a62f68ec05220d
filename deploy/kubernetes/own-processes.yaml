# Uncovers /proc, so that each sandbox can have a process namespace. Kubernetes allows that only to a pod with a
# user namespace of its own, which takes Kubernetes 1.33 and Linux 6.3.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kiln-worker
spec:
  template:
    spec:
      hostUsers: false
      containers:
        - name: worker
          securityContext:
            procMount: Unmasked
