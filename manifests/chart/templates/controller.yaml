{{- if .Values.controller.enabled }}
{{- $controller := .Values.controller }}
{{- include "herald.shared" (dict "root" . "file" "controller/rbac.yaml") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: herald-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "herald.labels" "herald-controller" | nindent 4 }}
spec:
  replicas: {{ int $controller.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: herald-controller
  template:
    metadata:
      {{- include "herald.podMetadata" (list "herald-controller" $controller) | nindent 6 }}
    spec:
      serviceAccountName: herald-controller
      enableServiceLinks: false
      {{- include "herald.placement" (list . $controller) | trim | nindent 6 }}
      tolerations:
        - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        {{- with $controller.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          {{- include "herald.image" . | nindent 10 }}
          command: [/usr/local/bin/herald-controller]
          args:
            - --leader-elect=true
            {{- range $controller.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            {{- with $controller.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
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
            {{- toYaml $controller.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with $controller.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $controller.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
