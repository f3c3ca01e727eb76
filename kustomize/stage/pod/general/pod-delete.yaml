# Removes a deleted pod that has no finalizers, at the latest when its grace period ends.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-delete
spec:
  resourceRef:
    apiGroup: v1
    kind: Pod
  selector:
    matchExpressions:
    - jq:
        key: .metadata.deletionTimestamp
        operator: Exists
    - jq:
        key: .metadata.finalizers[]
        operator: DoesNotExist
  weight: 1
  weightFrom:
    jq:
      expression: .metadata.annotations["pod-delete.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["pod-delete.stage.kwok.x-k8s.io/delay"]
    jitterDurationFrom:
      jq:
        expression: .metadata.deletionTimestamp
  next:
    delete: true
