- name: a running pod
  ci: true
  steps:
  - pod: {}
  - {delete: {}, shows: [exitCode=143, deletionGracePeriodSeconds=0]}
- name: the grace period ends
  steps:
  - {pod: {}, set: {shutdown-time: forever}}
  - {delete: {gracePeriodSeconds: 6}, shows: [exitCode=137], timed: true}
- name: preStop sleeps
  steps:
  - pod: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 7}}}}]}
  - {delete: {}, shows: [exitCode=143], timed: true}
- name: preStop outlasts the grace period
  steps:
  - {pod: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 20}}}}]}, set: {shutdown-time: 1s}}
  - {delete: {gracePeriodSeconds: 5}, shows: [exitCode=143], timed: true}
- name: sidecars stop last, in reverse
  steps:
  - pod: {initContainers: [{name: first, restartPolicy: Always}, {name: second, restartPolicy: Always}]}
    set: {shutdown-time: 4s}
  - {delete: {gracePeriodSeconds: 10}, shows: ['[first].state.terminated.exitCode=137', '[second].state.terminated.exitCode=143'], timed: true}
- name: a container that never started
  steps:
  - {pod: {containers: [{name: app, image: 'app:'}]}, shows: [InvalidImageName]}
  - {delete: {}, shows: [reason=ContainerStatusUnknown, exitCode=137]}
- name: during an init container
  steps:
  - {pod: {initContainers: [{name: init}, {name: unreached}]}, set: {run-time.init: forever}}
  - {delete: {}, shows: [phase=Failed]}
- name: during a backoff
  steps:
  - {pod: {}, set: {exit-code: '1'}, shows: [CrashLoopBackOff]}
  - {delete: {}, shows: [phase=Failed]}
- name: a finished pod
  steps:
  - {pod: {restartPolicy: Never}, set: {run-time: 0s}, shows: [phase=Succeeded]}
  - {delete: {}, shows: [deletionGracePeriodSeconds=0]}
- name: another writer's condition stays first
  steps:
  - pod: {}
  - status: {status: {conditions: [{type: DisruptionTarget, status: 'True', reason: EvictionByEvictionAPI}]}}
  - {delete: {}, shows: ['conditions(order)=DisruptionTarget', phase=Failed]}
