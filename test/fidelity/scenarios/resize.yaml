- name: in place
  ci: true
  steps:
  - pod: {containers: [{name: app, resources: {requests: {cpu: 1}, limits: {cpu: 3, memory: 1Gi}}}]}
  - {resize: &two {spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}}, shows: [ResizeCompleted, '[app].resources.requests.cpu=2']}
- name: with a restart
  steps:
  - pod: {containers: [{name: app, resources: {requests: {cpu: 1}}, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}
  - {resize: *two, shows: [restartCount=1]}
- name: of the pod
  steps:
  - pod: {resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}}
  - {resize: {spec: {resources: {requests: {cpu: 2}, limits: {cpu: 3}}}}, shows: [status.resources.limits.cpu=3]}
- name: of an init container
  steps:
  - {pod: {initContainers: [{name: init, resources: {requests: {cpu: 1}}}]}, set: {run-time.init: forever}}
  - {resize: {spec: {initContainers: [{name: init, resources: {requests: {cpu: 2}}}]}}, shows: ['[init].resources.requests.cpu=2']}
- name: resets the backoff
  steps:
  - pod: &one {containers: [{name: app, resources: {requests: {cpu: 1}}}]}
  - exit: {container: app, code: 1}
  - resize: *two
  - {exit: {container: app, code: 1}, shows: [restartCount=2], timed: true}
- name: of a container that has ended
  steps:
  - pod: {initContainers: [{name: init, resources: {requests: {cpu: 1}}}]}
  - {resize: {spec: {initContainers: [{name: init, resources: {requests: {cpu: 2}}}]}}, shows: [status.allocatedResources.cpu=2]}
- name: deferred, and served by priority, QoS and age
  node: {cpu: 8}
  steps:
  - {name: older, pod: *one}
  - {name: newer, pod: *one}
  - {name: guaranteed, pod: {containers: [{name: app, resources: {limits: {cpu: 1, memory: 1Gi}}}]}}
  - {name: urgent, pod: {priorityClassName: system-cluster-critical, containers: [{name: app, resources: {requests: {cpu: 1}}}]}}
  - {name: filler, pod: {containers: [{name: app, resources: {requests: {cpu: 4}}}]}}
  - {name: older, resize: *two, shows: [ResizeDeferred]}
  - {name: newer, resize: *two}
  - {name: guaranteed, resize: {spec: {containers: [{name: app, resources: {requests: {cpu: 2}, limits: {cpu: 2}}}]}}}
  - name: filler
    resize: {spec: {containers: [{name: app, resources: {requests: {cpu: 3}}}]}}
    shows: ['guaranteed.status.containerStatuses[app].resources.requests.cpu=2']
  - {name: filler, resize: *two, shows: ['older.status.containerStatuses[app].resources.requests.cpu=2', 'newer.status.conditions[PodResizePending]']}
- name: a deferred one is taken back
  node: {cpu: 2}
  steps:
  - {name: other, pod: *one}
  - pod: *one
  - {resize: *two, shows: [PodResizePending]}
  - {resize: {spec: *one}, shows: [observedGeneration=3]}
