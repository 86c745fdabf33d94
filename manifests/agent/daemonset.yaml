apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: herald-agent
  namespace: node-herald
  labels:
    app.kubernetes.io/name: herald-agent
    app.kubernetes.io/part-of: node-herald
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: herald-agent
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: herald-agent
        app.kubernetes.io/part-of: node-herald
    spec:
      # AWS's hop limit and GKE's Workload Identity both hide notices from the pod network.
      hostNetwork: true
      dnsPolicy: Default
      automountServiceAccountToken: false
      enableServiceLinks: false
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 15
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        # The kubelet's key belongs to root, with mode 0600.
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: node-herald
          command: [/usr/local/bin/herald-agent]
          args:
            - --host-root=/host
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9734
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 96Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: etc, mountPath: /host/etc, readOnly: true}
            - {name: usr-lib, mountPath: /host/usr/lib, readOnly: true}
            - {name: run, mountPath: /host/run, readOnly: true}
            - {name: kubelet-pki, mountPath: /host/var/lib/kubelet/pki, readOnly: true}
            - {name: proc-stat, mountPath: /host/proc/stat, readOnly: true}
            - {name: proc-kernel, mountPath: /host/proc/sys/kernel, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
      # Folders, because a mounted file does not follow its replacement.
      volumes:
        - {name: etc, hostPath: {path: /etc, type: Directory}}
        - {name: usr-lib, hostPath: {path: /usr/lib, type: Directory}}
        - {name: run, hostPath: {path: /run, type: Directory}}
        - {name: kubelet-pki, hostPath: {path: /var/lib/kubelet/pki, type: Directory}}
        - {name: proc-stat, hostPath: {path: /proc/stat, type: File}}
        - {name: proc-kernel, hostPath: {path: /proc/sys/kernel, type: Directory}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
