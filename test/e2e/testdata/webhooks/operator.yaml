# An operator as it is deployed: nothing here knows of kwokctl.
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers: [{name: manager, image: operator.test/manager, ports: [{name: https, containerPort: 9443}]}]
---
apiVersion: v1
kind: Service
metadata: {name: operator}
spec:
  selector: {app: operator}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.operator.test}
spec:
  group: operator.test
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: default, name: operator, path: /convert}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: operator}
webhooks:
- name: mutate.operator.test
  admissionReviewVersions: [v1]
  sideEffects: None
  rules: [{apiGroups: [operator.test], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
  clientConfig: {service: {namespace: default, name: operator, path: /mutate}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: operator}
webhooks:
- name: validate.operator.test
  admissionReviewVersions: [v1]
  sideEffects: None
  rules: [{apiGroups: [operator.test], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
  clientConfig: {service: {namespace: default, name: operator, path: /validate}}
- name: other.operator.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: default, name: other}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.aggregated.test}
spec: {group: aggregated.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: operator}}
