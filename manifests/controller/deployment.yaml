apiVersion: apps/v1
kind: Deployment
metadata:
  name: herald-controller
  namespace: node-herald
  labels:
    app.kubernetes.io/name: herald-controller
    app.kubernetes.io/part-of: node-herald
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: herald-controller
  template:
    metadata:
      labels:
        # A drain knows the controller's pods by this label.
        app.kubernetes.io/name: herald-controller
        app.kubernetes.io/part-of: node-herald
    spec:
      serviceAccountName: herald-controller
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        # On a cluster's only node, the controller has to start under its own cordon to lift it.
        - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
        # Likewise under its own taint, when every machine was stopped and has come back.
        - {key: nodeherald.io/terminating, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          # Reboot pods use this image too.
          image: node-herald
          command: [/usr/local/bin/herald-controller]
          args:
            - --leader-elect=true
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: metrics
              containerPort: 9735
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
