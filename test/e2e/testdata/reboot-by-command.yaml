apiVersion: nodeherald.io/v1alpha1
kind: UpgradePlan
metadata:
  name: reboot-by-command
spec:
  nodeSelector:
    matchLabels: {kubernetes.io/os: linux}
  reboot:
    method: Command
    # node-herald's image has no shell, so this is the host's.
    command: [sh, -c, "echo reboot by command >>/var/log/journal.txt"]
