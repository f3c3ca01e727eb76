---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: label-node}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector: {matchLabels: {stage: me}}
  weight: 1
  steps:
  - patch: {template: "metadata: {labels: {stage: done}}"}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: label-pod}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector: {matchLabels: {stage: me}}
  weight: 1
  steps:
  - patch: {template: "metadata: {labels: {stage: done}}"}
