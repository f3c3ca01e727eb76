# The operator fills this.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      securityContext: {runAsNonRoot: true, runAsUser: 65532}
      containers:
      - name: manager
        image: {{ .Values.image }}
        command: [/manager]
        args: ["--name={{ .Release.Name }}", --cert-dir=/tmp/serving-certs]
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        ports:
        - {name: https, containerPort: 9443}
        - {name: probes, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 1
          timeoutSeconds: 10
        securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
        volumeMounts:
        - {name: certs, mountPath: /tmp/serving-certs, readOnly: true}
      volumes:
      - name: certs
        secret:
          secretName: {{ .Release.Name }}
