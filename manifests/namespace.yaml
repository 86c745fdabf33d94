apiVersion: v1
kind: Namespace
metadata:
  name: node-herald
  labels:
    # Host mounts and the host network are outside the baseline profile.
    pod-security.kubernetes.io/enforce: privileged
