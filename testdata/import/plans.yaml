apiVersion: v1
kind: Secret
metadata: {name: patch-script, namespace: system-upgrade}
stringData: {run.sh: "true"}
---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: edge-agents, namespace: system-upgrade}
spec:
  concurrency: 4
  version: v1.34.3-k3s1
  nodeSelector: {matchLabels: {site: edge}}
  cordon: true
  prepare: {image: registry.example.com/k3s-upgrade, args: [prepare, edge-servers]}
  upgrade: {image: registry.example.com/k3s-upgrade}
---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: patches, namespace: system-upgrade}
spec:
  concurrency: 1
  version: "24.04"
  nodeSelector: {matchLabels: {site: edge}}
  serviceAccountName: patcher
  priorityClassName: high
  jobActiveDeadlineSecs: 3600
  postCompleteDelay: 90s
  postCompleteLabels: {patched: $(LATEST_VERSION), hash: $(LATEST_HASH)}
  imagePullSecrets: [{name: pull}]
  secrets: [{name: patch-script}]
  window: {days: [monday, "2"], startTime: "19:00", endTime: "23:59", timeZone: America/New_York}
  drain: {timeout: 10m, gracePeriod: 0, deleteEmptydirData: false, force: true, skipWaitForDeleteTimeout: 45}
  upgrade:
    image: registry.example.com:5000/ubuntu
    command: [sh, /run/system-upgrade/secrets/patch-script/run.sh]
    envs: [{name: QUIET, value: "1"}]
    volumes: [{name: cache, source: /var/cache/apt, destination: /cache}]
