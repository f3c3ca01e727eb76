- name: crash
  steps:
  - pod: {}
  - {set: {fault.crash: 'true'}, shows: [CrashLoopBackOff]}
  - {set: {fault.crash: null}, shows: ['[Ready].status=True']}
- name: oom
  steps:
  - pod: {restartPolicy: Never}
  - {set: {fault.oom: 'true'}, shows: [OOMKilled, phase=Failed]}
- name: a pod that is not ready
  steps:
  - pod: &probed {containers: [{name: app, readinessProbe: {exec: {command: [ready]}, periodSeconds: 1, failureThreshold: 1}}]}
  - {set: {fault.not-ready: 'true'}, shows: ['[Ready].status=False', Unhealthy]}
  - {set: {fault.not-ready: null}, shows: ['[Ready].status=True']}
- name: an outage
  node: {}
  steps:
  - {pod: *probed, shows: ['pod.status.conditions[Ready].status=True']}
  - fault: {outage: 'true'}
  - {set: {fault.not-ready: 'true'}, shows: ['pod.status.conditions[Ready].status=True']}
  - {fault: {outage: null}, shows: ['pod.status.conditions[Ready].status=False']}
- name: a node that is not Ready
  node: {}
  steps:
  - {name: old, pod: {}}
  - {fault: {not-ready: 'true'}, shows: [NodeNotReady, NetworkNotReady]}
  - {name: new, pod: {}, shows: [new.status.phase=Pending, new.status.startTime]}
  - {name: host, pod: {hostNetwork: true}, shows: [host.status.phase=Running]}
  - {name: old, exit: {container: app, code: 1}, shows: ['old.status.containerStatuses[app].state.terminated']}
  - {fault: {not-ready: null}, shows: [new.status.phase=Running, 'old.status.containerStatuses[app].restartCount=1']}
- name: deletion on a node that is not Ready
  node: {}
  steps:
  - pod: {}
  - {fault: {not-ready: 'true'}, shows: [NodeNotReady]}
  - {delete: {}, shows: [deletionGracePeriodSeconds=0]}
- name: network-unavailable
  node: {}
  steps:
  - {fault: {network-unavailable: 'true'}, shows: [NetworkUnavailable]}
  - {pod: {}, shows: [phase=Running]}
- name: memory-pressure
  node: {}
  steps:
  - {fault: {memory-pressure: 'true'}, shows: [NodeHasInsufficientMemory]}
  - {pod: {}, shows: [reason=Evicted]}
  - {name: burstable, pod: {containers: [{name: app, resources: {requests: {memory: 1Gi}}}]}, shows: [burstable.status.phase=Running]}
  - {name: tolerant, pod: {tolerations: [{operator: Exists}]}, shows: [tolerant.status.phase=Running]}
  - {fault: {memory-pressure: null}, shows: ['[MemoryPressure].status=False']}
- name: disk-pressure
  node: {}
  steps:
  - {fault: {disk-pressure: 'true'}, shows: [NodeHasDiskPressure]}
  - {pod: {containers: [{name: app, resources: {requests: {memory: 1Gi}}}]}, shows: [reason=Evicted]}
  - {name: critical, pod: {priorityClassName: system-node-critical}, shows: [critical.status.phase=Running]}
  - {fault: {disk-pressure: null}, shows: ['[DiskPressure].status=False']}
- name: pid-pressure
  node: {}
  steps:
  - {fault: {pid-pressure: 'true'}, shows: [NodeHasInsufficientPID]}
  - {pod: {}, shows: [reason=Evicted]}
