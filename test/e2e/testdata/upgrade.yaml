apiVersion: nodeherald.io/v1alpha1
kind: UpgradePlan
metadata:
  name: upgrade
spec:
  nodeSelector:
    matchLabels: {kubernetes.io/os: linux}
  steps:
    prepare:
      image: localhost/tools:e2e
      command: [chroot, /host, /bin/sh, -c, "echo prepare on $NODE_NAME >>/var/log/journal.txt"]
    apply:
      image: localhost/tools:e2e
      command: [chroot, /host, /bin/sh, -c, "touch /run/reboot-required && echo apply >>/var/log/journal.txt"]
    verify:
      image: localhost/tools:e2e
      command: [chroot, /host, /bin/sh, -c, "test ! -e /run/reboot-required && echo verify >>/var/log/journal.txt"]
