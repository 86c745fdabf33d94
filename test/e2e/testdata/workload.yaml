apiVersion: apps/v1
kind: Deployment
metadata:
  name: workload
spec:
  selector:
    matchLabels: {app: workload}
  template:
    metadata:
      labels: {app: workload}
    spec:
      containers:
        - name: workload
          image: localhost/tools:e2e
          command:
            - /bin/sh
            - -c
            # It takes a while to stop, so only a graceful stop is recorded.
            - |
              trap 'sleep 3; echo workload stopped >>/log/journal.txt; exit' TERM
              echo workload started >>/log/journal.txt
              sleep 1d & wait
          volumeMounts:
            - {name: log, mountPath: /log}
      volumes:
        - {name: log, hostPath: {path: /var/log}}
