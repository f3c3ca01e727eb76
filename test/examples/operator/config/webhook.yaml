apiVersion: v1
kind: Service
metadata: {namespace: site-system, name: webhook}
spec:
  selector: {app: site-operator}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sites.example.test
webhooks:
- name: sites.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: site-system, name: webhook, path: /validate-example-test-v1-site}
  rules:
  - {apiGroups: [example.test], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}
