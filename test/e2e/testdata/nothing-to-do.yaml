apiVersion: v1
kind: Secret
metadata:
  name: update
  namespace: node-herald
stringData:
  update.sh: |
    #!/bin/sh
    echo already current >>/var/log/journal.txt
---
apiVersion: nodeherald.io/v1alpha1
kind: UpgradePlan
metadata:
  name: nothing-to-do
spec:
  nodeSelector:
    matchLabels: {kubernetes.io/os: linux}
  steps:
    prepare:
      image: localhost/tools:e2e
      command: [/bin/sh, -c, "chroot /host /bin/sh </scripts/update.sh"]
      secrets: [{name: update, path: /scripts}]
