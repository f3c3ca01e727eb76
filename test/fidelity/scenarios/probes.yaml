- name: delay, period and threshold
  node: {sync: 1m}
  steps:
  - pod: {containers: [{name: app, readinessProbe: {exec: {command: [ready]}, initialDelaySeconds: 5, periodSeconds: 4, successThreshold: 2}}]}
    shows: ['[Ready].status=True']
    timed: true
- name: a startup probe holds the next container
  steps:
  - pod: {initContainers: [{name: proxy, restartPolicy: Always, startupProbe: {exec: {command: [started]}, initialDelaySeconds: 6, periodSeconds: 1}}]}
    shows: ['[Ready].status=True']
    timed: true
- name: the failure threshold
  steps:
  - pod: {containers: [{name: app, readinessProbe: {exec: {command: [ready]}, periodSeconds: 1, failureThreshold: 8}}]}
  - {set: {never-ready: 'true'}, shows: ['[Ready].status=False'], timed: true}
