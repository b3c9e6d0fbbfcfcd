apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: orchestrate, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: orchestrate, app.kubernetes.io/component: worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      # Kubernetes unmasks /proc only for a pod with a user namespace of its own.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
      containers:
        - name: worker
          image: orchestrate
          args: [serve, --role, worker]
          envFrom:
            - secretRef:
                name: orchestrate
          env:
            - { name: HOST, value: 0.0.0.0 }
            - { name: PORT, value: "3000" }
            - { name: ORCHESTRATE_DATA_DIR, value: /data }
          ports:
            - { name: http, containerPort: 3000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 36
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          resources:
            requests: { cpu: "2", memory: 6Gi, ephemeral-storage: 20Gi }
            limits: { memory: 12Gi }
          # Each sandbox makes user namespaces and mounts its own /proc, which the default profiles forbid.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            procMount: Unmasked
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      # Checkouts and caches only. What a run needs to go on elsewhere is in PostgreSQL and on GitHub.
      volumes:
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
