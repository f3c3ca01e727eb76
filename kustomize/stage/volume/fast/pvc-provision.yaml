# Makes a volume for a claim of the class kwok-volume, and binds the claim to it.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pvc-provision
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
        operator: DoesNotExist
    - jq:
        key: .spec.volumeName
        operator: DoesNotExist
    - jq:
        key: .status.phase
        operator: NotIn
        values: [Bound]
  steps:
  - apply:
      template: |
        apiVersion: v1
        kind: PersistentVolume
        metadata:
          name: pvc-{{ .metadata.uid }}
          annotations:
            pv.kubernetes.io/provisioned-by: kwok.x-k8s.io/volume
        spec:
          storageClassName: kwok-volume
          persistentVolumeReclaimPolicy: Delete
          accessModes: {{ toJson .spec.accessModes }}
          volumeMode: {{ .spec.volumeMode | default "Filesystem" | Quote }}
          capacity:
            storage: {{ Quote .spec.resources.requests.storage }}
          hostPath:
            path: /var/lib/kwok-volume/pvc-{{ .metadata.uid }}
          claimRef:
            apiVersion: v1
            kind: PersistentVolumeClaim
            namespace: {{ Quote .metadata.namespace }}
            name: {{ Quote .metadata.name }}
            uid: {{ Quote .metadata.uid }}
  - patch:
      template: |
        metadata:
          annotations:
            pv.kubernetes.io/bind-completed: "yes"
            pv.kubernetes.io/bound-by-controller: "yes"
            volume.kubernetes.io/storage-provisioner: kwok.x-k8s.io/volume
        spec:
          volumeName: pvc-{{ .metadata.uid }}
  - patch:
      subresource: status
      root: status
      template: |
        phase: Bound
        accessModes: {{ toJson .spec.accessModes }}
        capacity:
          storage: {{ Quote .spec.resources.requests.storage }}
