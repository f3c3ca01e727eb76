- name: one container
  steps:
  - {pod: {}, shows: ['conditions[Ready].status=True']}
- name: statuses are sorted by name
  ci: true
  steps:
  - pod: {containers: [{name: web}, {name: app}, {name: cache}]}
    shows: ['containerStatuses(order)=app cache web', 'phase=Running']
- name: init containers run in order
  ci: true
  steps:
  - {pod: {initContainers: [{name: second}, {name: first}]}, set: {run-time.second: forever}, shows: ['[second].state.running']}
  - {exit: {container: second, code: 0}, shows: [phase=Running]}
- name: a sidecar keeps running
  steps:
  - {pod: {initContainers: [{name: proxy, restartPolicy: Always}, {name: init}]}, shows: ['[proxy].ready=true', phase=Running]}
- name: ephemeral containers
  steps:
  - pod: {}
  - {ephemeral: {spec: {ephemeralContainers: [{name: shell, image: 'shell:1'}]}}, shows: ['[shell].state.running']}
  - {ephemeral: {spec: {ephemeralContainers: [{name: debug, image: 'debug:1'}]}}, shows: ['ephemeralContainerStatuses(order)=debug shell']}
  - {exit: {container: shell, code: 1}, shows: ['[shell].state.terminated']}
- name: a readiness gate
  steps:
  - {pod: {readinessGates: [{conditionType: example.test/gate}]}, shows: [ReadinessGatesNotReady]}
  - {status: {status: {conditions: [{type: example.test/gate, status: 'True'}]}}, shows: ['conditions(order)=example.test/gate PodReadyToStartContainers', '[Ready].status=True']}
  - {status: {status: {conditions: [{type: example.test/gate, status: 'False'}]}}, shows: [ReadinessGatesNotReady]}
- name: the host's network
  steps:
  - {pod: {hostNetwork: true}, shows: [phase=Running, podIP=ADDRESS]}
- name: mounts
  steps:
  - pod:
      volumes: [{name: data, emptyDir: {}}]
      containers:
      - name: app
        volumeMounts:
        - {name: data, mountPath: /data, readOnly: true, recursiveReadOnly: IfPossible}
    shows: [recursiveReadOnly=Enabled, phase=Running]
- name: the resources of a pod
  steps:
  - pod:
      initContainers: [{name: init, resources: {limits: {cpu: 2, memory: 64Mi}}}]
      containers:
      - {name: app, resources: {requests: {cpu: 100m, ephemeral-storage: 1Gi}, limits: {cpu: 1, memory: 128Mi}}}
      - {name: web, resources: {limits: {cpu: 500m}}}
    shows: [status.allocatedResources.cpu=2, phase=Running]
- name: the tag latest is always pulled
  steps:
  - {pod: {containers: [{name: app, image: app}]}, shows: [Successfully pulled]}
  - {exit: {container: app, code: 0}, shows: [restartCount=1]}
- name: two containers of one image
  steps:
  - {pod: {containers: [{name: app, image: 'same:1'}, {name: web, image: 'same:1'}]}, shows: [already present]}
