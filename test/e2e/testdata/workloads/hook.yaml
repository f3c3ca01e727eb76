apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-{{ .Values.replicaCount }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,post-rollback,pre-delete
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: example.test/migrate:1}]
