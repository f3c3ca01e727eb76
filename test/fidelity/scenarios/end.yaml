- name: success
  ci: true
  steps:
  - {pod: {restartPolicy: Never}, set: {run-time: 0s}, shows: [phase=Succeeded]}
- name: failure
  steps:
  - {pod: {restartPolicy: Never}, set: {exit-code: '3'}, shows: [phase=Failed]}
- name: the last of two containers
  steps:
  - pod: {restartPolicy: Never, containers: [{name: app}, {name: web}]}
  - {exit: {container: app, code: 1}, shows: [phase=Running, exitCode=1]}
  - {exit: {container: web, code: 0}, shows: [phase=Failed]}
- name: sidecars stop when the work is done
  steps:
  - pod: {restartPolicy: OnFailure, initContainers: [{name: proxy, restartPolicy: Always}]}
    set: {shutdown-time.proxy: 5s}
  - {exit: {container: app, code: 0}, shows: [phase=Succeeded], timed: true}
- name: a failed init container
  steps:
  - pod: {restartPolicy: Never, initContainers: [{name: proxy, restartPolicy: Always}, {name: init}, {name: unreached}]}
    set: {exit-code.init: '2'}
    shows: [phase=Failed]
- name: a deadline
  steps:
  - {pod: {activeDeadlineSeconds: 6}, shows: [reason=DeadlineExceeded], timed: true}
- name: past its deadline a pod is unready at once
  steps:
  - {pod: {}, set: {shutdown-time: 8s}}
  - {patch: {spec: {activeDeadlineSeconds: 1}}, shows: ['[Ready].reason=PodFailed', phase=Running]}
  - {shows: [phase=Failed], timed: true}
- name: a deadline during an init container
  steps:
  - {pod: {initContainers: [{name: init}], activeDeadlineSeconds: 5}, set: {run-time.init: forever}, shows: [reason=DeadlineExceeded]}
- name: a deadline during a backoff
  steps:
  - {pod: {}, set: {exit-code: '1'}, shows: [CrashLoopBackOff]}
  - {patch: {spec: {activeDeadlineSeconds: 1}}, shows: [reason=DeadlineExceeded, ContainerStatusUnknown]}
- name: a finished pod is edited
  steps:
  - {name: rejected, pod: {nodeSelector: {pool: none}}, shows: [reason=NodeAffinity]}
  - {name: rejected, delete: {}, shows: [ContainerStatusUnknown]}
  - {pod: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: 1}}}]}, set: {run-time: 0s}, shows: [phase=Succeeded]}
  - {resize: {spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}}, shows: [ResizeStarted]}
