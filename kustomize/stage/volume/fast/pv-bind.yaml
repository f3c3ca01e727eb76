# Marks a volume that names its claim as Bound.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pv-bind
spec:
  resourceRef:
    apiGroup: v1
    kind: PersistentVolume
  selector:
    matchExpressions:
    - jq:
        key: .spec.storageClassName
        operator: In
        values: [kwok-volume]
    - jq:
        key: .metadata.deletionTimestamp
        operator: DoesNotExist
    - jq:
        key: .spec.claimRef.name
        operator: Exists
    - jq:
        key: .status.phase
        operator: NotIn
        values: [Bound, Released, Failed]
  steps:
  - patch:
      subresource: status
      root: status
      template: |
        phase: Bound
        lastPhaseTransitionTime: {{ Now | Quote }}
