# Releases the volume of a claim that is being deleted.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pvc-delete
spec:
  resourceRef:
    apiGroup: v1
    kind: PersistentVolumeClaim
  selector:
    matchExpressions:
    - jq:
        key: .spec.storageClassName
        operator: In
        values: [kwok-volume]
    - jq:
        key: .metadata.deletionTimestamp
        operator: Exists
    - jq:
        key: .spec.volumeName
        operator: Exists
  steps:
  - apply:
      type: merge
      subresource: status
      template: |
        apiVersion: v1
        kind: PersistentVolume
        metadata:
          name: {{ Quote .spec.volumeName }}
        status:
          phase: Released
