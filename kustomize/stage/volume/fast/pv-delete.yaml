# Deletes a released volume whose reclaim policy says so.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pv-delete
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
        key: .status.phase
        operator: In
        values: [Released]
    - jq:
        key: .spec.persistentVolumeReclaimPolicy
        operator: In
        values: [Delete]
  steps:
  - delete: true
