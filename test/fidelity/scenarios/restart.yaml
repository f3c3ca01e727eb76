- name: the first is at once
  ci: true
  steps:
  - pod: {}
  - {exit: {container: app, code: 0}, shows: [restartCount=1], timed: true}
- name: the backoff doubles
  steps:
  - {pod: {}, set: {exit-code: '1'}, shows: [CrashLoopBackOff]}
  - {shows: [back-off 20s]}
- name: the backoff's length
  steps:
  - pod: {}
  - exit: {container: app, code: 1}
  - {exit: {container: app, code: 1}, shows: [restartCount=2], timed: true}
- name: OnFailure
  steps:
  - pod: {restartPolicy: OnFailure}
  - {exit: {container: app, code: 1}, shows: [restartCount=1]}
  - {exit: {container: app, code: 0}, shows: [phase=Succeeded]}
- name: an init container
  steps:
  - {pod: {initContainers: [{name: init}]}, set: {run-time.init: forever}}
  - {exit: {container: init, code: 1}, shows: ['[init].restartCount=1']}
  - {exit: {container: init, code: 0}, shows: [phase=Running]}
- name: a sidecar under Never
  steps:
  - pod: {restartPolicy: Never, initContainers: [{name: proxy, restartPolicy: Always}]}
  - {exit: {container: proxy, code: 0}, shows: ['[proxy].restartCount=1']}
- name: a container's own policy
  steps:
  - pod: {containers: [{name: app, restartPolicy: Never}]}
  - {exit: {container: app, code: 1}, shows: [phase=Failed]}
- name: a rule
  steps:
  - pod: {restartPolicy: Never, containers: [{name: app, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: NotIn, values: [7]}}]}]}
  - {exit: {container: app, code: 42}, shows: [restartCount=1]}
  - {exit: {container: app, code: 7}, shows: [phase=Failed]}
- name: all containers
  steps:
  - pod:
      restartPolicy: Never
      initContainers: [{name: init}, {name: proxy, restartPolicy: Always}]
      containers:
      - {name: app, restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [42]}}]}
      - {name: web}
  - {exit: {container: app, code: 42}, shows: ['[init].restartCount=1', '[web].restartCount=1', '[Ready].status=True']}
  - {exit: {container: app, code: 0}, shows: ['[app].state.terminated']}
  - {exit: {container: web, code: 0}, shows: [phase=Succeeded]}
- name: a new image
  steps:
  - pod: {restartPolicy: Never}
  - {patch: {spec: {containers: [{name: app, image: 'app:2'}]}}, shows: ['image=app:2', restartCount=1]}
- name: a new image for a sidecar
  steps:
  - pod: {initContainers: [{name: proxy, restartPolicy: Always}]}
  - {patch: {spec: {initContainers: [{name: proxy, image: 'proxy:2'}]}}, shows: ['[proxy].restartCount=1']}
- name: a new image ends the backoff
  steps:
  - pod: {}
  - exit: {container: app, code: 1}
  - {exit: {container: app, code: 1}, shows: [CrashLoopBackOff]}
  - {patch: {spec: {containers: [{name: app, image: 'app:2'}]}}, shows: [restartCount=2], timed: true}
