apiVersion: v1
kind: Namespace
metadata:
  name: kiln
  labels:
    # The baseline level refuses unconfined seccomp and AppArmor. The pods are not privileged.
    pod-security.kubernetes.io/enforce: privileged
