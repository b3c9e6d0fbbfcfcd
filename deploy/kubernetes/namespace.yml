apiVersion: v1
kind: Namespace
metadata:
  name: orchestrate
  labels:
    # The baseline level refuses the unconfined profiles that the workers' sandbox needs.
    pod-security.kubernetes.io/enforce: privileged
