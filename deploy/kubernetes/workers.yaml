apiVersion: apps/v1
kind: Deployment
metadata:
  name: kiln-worker
spec:
  # No `replicas`, or each apply would undo the autoscaler's work.
  selector:
    matchLabels:
      app.kubernetes.io/name: kiln-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kiln-worker
    spec:
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than --drain.
      terminationGracePeriodSeconds: 330
      securityContext:
        runAsNonRoot: true
        runAsUser: 7400
        runAsGroup: 7400
        fsGroup: 7400
      containers:
        - name: worker
          image: kiln-worker
          args: [--drain, "300", --store-size, 40GiB]
          ports:
            - { name: kiln, containerPort: 7400 }
            - { name: http, containerPort: 7401 }
          # The worker takes its slots and its memory from the limits.
          resources:
            requests: { cpu: "4", memory: 8Gi, ephemeral-storage: 50Gi }
            limits: { cpu: "4", memory: 8Gi }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          # Not /healthz, which also fails while the worker drains or its disk is full.
          livenessProbe:
            httpGet: { path: /metrics, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            # The runtimes' default profiles forbid the user namespaces and mounts that sandboxes are made of.
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
          volumeMounts:
            # The whole folder: a subPath is never updated, and would not show a revocation.
            - { name: key, mountPath: /etc/kiln, readOnly: true }
            - { name: store, mountPath: /var/lib/kiln }
      volumes:
        - name: key
          secret: { secretName: kiln-worker-key, defaultMode: 0440 }
        # Room for --store-size and for what running actions write.
        - name: store
          emptyDir: { sizeLimit: 50Gi }
