apiVersion: apps/v1
kind: DaemonSet
metadata: {name: reboots, namespace: kube-system}
spec:
  selector: {matchLabels: {app: reboots}}
  template:
    metadata: {labels: {app: reboots}}
    spec:
      nodeSelector: {pool: workers}
      tolerations: [{operator: Exists}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: gpu, operator: DoesNotExist}]
      volumes: [{name: run, hostPath: {path: /var/run}}]
      containers:
        - name: daemon
          image: registry.example.com/kured:1.23.0
          volumeMounts: [{name: run, mountPath: /sentinel}]
          command: [/usr/bin/kured]
          args:
            - --reboot-sentinel=/sentinel/reboot-required
            - --reboot-days=sat,sun
            - --start-time=2am
            - --end-time=5:30
            - --time-zone=$(ZONE)
            - --concurrency=2
            - --period=30m
            - --drain-timeout=20m
            - --force-reboot
            - --drain-grace-period=90
            - --drain-pod-selector=app!=storage
            - --blocking-pod-selector=runtime=long,cost in (high)
            - --prometheus-url=http://prometheus.example.com:9090
            - --alert-filter-regexp=Watchdog|^Reboot
            - --lock-release-delay=1h30m
            - --reboot-command=/sbin/shutdown -r now "kernel update"
            - --post-reboot-node-labels=example.com/patched=true
            - --notify-url=slack://very-secret-token@channel
          env:
            - {name: ZONE, value: Europe/Berlin}
            - {name: KURED_CONCURRENCY, value: "3"}
            - {name: KURED_NODE_ID, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
