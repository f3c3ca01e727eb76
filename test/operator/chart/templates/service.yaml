apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name }}
  ports:
  - {port: 443, targetPort: https}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
webhooks:
- name: size.operator.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service:
      namespace: {{ .Release.Namespace }}
      name: {{ .Release.Name }}
      path: /validate
  rules:
  - {apiGroups: [operator.test], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.builds.operator.test
spec:
  group: builds.operator.test
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    namespace: {{ .Release.Namespace }}
    name: {{ .Release.Name }}
