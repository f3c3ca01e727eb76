apiVersion: v1
kind: Service
metadata: {name: guard}
spec:
  ports: [{port: 443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: guard.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: default, name: guard}
  rules:
  - {apiGroups: [example.test], apiVersions: [v1], resources: [widgets], operations: [CREATE]}
