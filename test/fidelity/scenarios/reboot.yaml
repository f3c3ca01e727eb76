- name: each restart policy
  node: {}
  steps:
  - {name: always, pod: {}}
  - {name: never, pod: {restartPolicy: Never}}
  - {name: onfailure, pod: {restartPolicy: OnFailure}}
  - fault: {reboot: 10s}
    shows: [Rebooted, never.status.phase=Failed, 'always.status.containerStatuses[app].restartCount=1', 'onfailure.status.containerStatuses[app].restartCount=1']
- name: init containers run again
  node: {}
  steps:
  - pod: {initContainers: [{name: init}, {name: proxy, restartPolicy: Always}]}
  - {fault: {reboot: 10s}, shows: ['[init].restartCount=1', '[app].restartCount=1']}
- name: a pod under Never that has yet to run stays Pending
  node: {}
  steps:
  - pod: {restartPolicy: Never, initContainers: [{name: init}], containers: [{name: app, image: 'app:'}]}
  - {fault: {reboot: 10s}, wait: 20s, shows: [phase=Pending, pod sandbox is not ready]}
- name: a finished pod
  node: {}
  steps:
  - pod: {restartPolicy: Never, containers: [{name: app}, {name: web, resources: {limits: {cpu: 1}}}]}
  - exit: {container: app, code: 0}
  - {exit: {container: web, code: 0}, shows: [phase=Succeeded]}
  - {fault: {reboot: 10s}, wait: 20s, shows: [Rebooted]}
- name: a second sidecar gets a new image
  node: {}
  steps:
  - pod: {initContainers: [{name: first, restartPolicy: Always}, {name: second, restartPolicy: Always}]}
  - {fault: {reboot: 10s}, wait: 20s, shows: ['[app].restartCount=1']}
  - {patch: {spec: {initContainers: [{name: second, image: 'second:2'}]}}, shows: ['[second].image=second:2']}
- name: pods are admitted again
  node: {}
  steps:
  - patchNode: {metadata: {labels: {pool: blue}}}
  - {pod: {nodeSelector: {pool: blue}}, shows: [phase=Running]}
  - patchNode: {metadata: {labels: {pool: green}}}
  - {fault: {reboot: 10s}, wait: 18s, shows: [reason=NodeAffinity]}
