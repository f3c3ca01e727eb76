- name: a container over its limit
  steps:
  - {pod: {restartPolicy: Never, containers: [{name: app, resources: {limits: {memory: 64Mi}}}]}, shows: [phase=Running]}
  - {set: {usage-memory: 65Mi}, shows: [reason=OOMKilled, phase=Failed]}
- name: eviction goes by requests, priority and excess
  node: {memory: 4Gi}
  steps:
  - {name: within, pod: {containers: [{name: app, resources: {requests: {memory: 2Gi}}}]}, set: {usage-memory: 1900Mi}}
  - {name: critical, pod: {priorityClassName: system-node-critical}, set: {usage-memory: 900Mi}}
  - {name: small, pod: {}, set: {usage-memory: 300Mi}}
  - {name: large, pod: {containers: [{name: app, resources: {requests: {memory: 100Mi}}}]}, set: {usage-memory: 500Mi}}
  - {name: large, set: {usage-memory: 950Mi}, shows: [large.status.reason=Evicted, small.status.phase=Running, NodeHasInsufficientMemory]}
