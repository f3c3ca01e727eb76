- name: an invalid image name
  ci: true
  steps:
  - {pod: {containers: [{name: app, image: 'repo:'}]}, shows: [reason=InvalidImageName]}
  - {patch: {spec: {containers: [{name: app, image: 'repo:1'}]}}, shows: [phase=Running]}
- name: runAsNonRoot with user 0
  steps:
  - {pod: {securityContext: {runAsNonRoot: true, runAsUser: 0}}, shows: [reason=CreateContainerConfigError]}
- name: a missing claim
  steps:
  - pod: &claim
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      containers: [{name: app, volumeMounts: [{name: data, mountPath: /data}]}]
    wait: 6s
    shows: [phase=Pending]
  - {delete: {}, shows: [phase=Failed]}
- name: an unbound claim
  steps:
  - create: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {pod: *claim, wait: 6s, shows: [phase=Pending]}
- name: a claim that nothing mounts
  steps:
  - {pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}, shows: [phase=Running]}
- name: a failed pull is tried again
  steps:
  - {pod: {}, set: {image-pull-failure: 'true'}, shows: [reason=ImagePullBackOff]}
  - {wait: 13s, shows: [reason=ImagePullBackOff]}
- name: a pull that works again
  steps:
  - {pod: {}, set: {image-pull-failure: 'true'}, shows: [reason=ImagePullBackOff]}
  - {set: {image-pull-failure: null}, shows: [phase=Running]}
- name: an image that may not be pulled
  steps:
  - {pod: {containers: [{name: app, imagePullPolicy: Never}]}, set: {image-pull-failure: 'true'}, shows: [reason=ErrImageNeverPull]}
- name: a new image that cannot be pulled
  steps:
  - {pod: {}, shows: [phase=Running]}
  - {patch: {spec: {containers: [{name: app, image: 'app:'}]}}, shows: [InspectFailed, reason=CrashLoopBackOff]}
- name: such an image fails a pod under Never
  steps:
  - pod: {restartPolicy: Never}
  - {patch: {spec: {containers: [{name: app, image: 'app:'}]}}, shows: [phase=Failed]}
