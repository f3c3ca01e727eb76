- name: a new node
  ci: true
  node: {}
  steps:
  - shows: [declaredFeatures, runtimeHandlers, csinode.spec.drivers]
- name: a cordon
  node: {}
  steps:
  - {patchNode: {spec: {unschedulable: true}}, shows: [NodeNotSchedulable]}
  - {patchNode: {spec: {unschedulable: null}}, shows: [NodeSchedulable]}
- name: a volume is attached
  node: {}
  steps:
  - create: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: immediate, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - pod:
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      containers: [{name: app, volumeMounts: [{name: data, mountPath: /data}]}]
    shows: [phase=Running]
  - {delete: {}, shows: [deletionGracePeriodSeconds=0]}
