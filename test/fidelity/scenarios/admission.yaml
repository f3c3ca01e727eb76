- name: too little room
  node: {cpu: 2, memory: 4Gi, pods: 2}
  steps:
  - {name: first, pod: {containers: [{name: app, resources: {requests: {cpu: 1500m}}}]}}
  - {name: cpu, pod: {containers: [{name: app, resources: {requests: {cpu: 1}}}]}, shows: [OutOfcpu]}
  - {name: memory, pod: {containers: [{name: app, resources: {requests: {memory: 5Gi}}}]}, shows: [OutOfmemory]}
  - {name: second, pod: {}}
  - {name: third, pod: {}, shows: [OutOfpods]}
- name: affinity
  ci: true
  steps:
  - {pod: {nodeSelector: {pool: none}}, shows: [reason=NodeAffinity]}
- name: a port and a taint
  node: {}
  steps:
  - {name: first, pod: &port {containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]}}
  - {name: second, pod: *port, shows: [reason=NodePorts]}
  - patchNode: {spec: {taints: [{key: closed, effect: NoExecute}]}}
  - {name: third, pod: {}, shows: [reason=TaintToleration]}
- name: sysctls
  steps:
  - {name: unsafe, pod: {securityContext: {sysctls: [{name: net/core/somaxconn, value: '1'}]}}, shows: [reason=SysctlForbidden]}
  - {name: safe, pod: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: '1'}]}}, shows: [safe.status.phase=Running]}
- name: another operating system
  steps:
  - {name: field, pod: {os: {name: windows}}, shows: [reason=PodOSNotSupported]}
  - {name: label, pod: {}, labels: {kubernetes.io/os: windows}, shows: [reason=PodOSSelectorNodeLabelDoesNotMatch]}
- name: strict supplemental groups
  steps:
  - {pod: {securityContext: {supplementalGroupsPolicy: Strict}}, shows: [phase=Running]}
- name: a critical pod preempts
  node: {cpu: 4}
  steps:
  - {name: guaranteed, pod: {containers: [{name: app, resources: {limits: {cpu: 1, memory: 1Gi}}}]}}
  - {name: large, pod: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}}
  - {name: small, pod: {containers: [{name: app, resources: {requests: {cpu: 1}}}]}}
  - name: critical
    pod: {priorityClassName: system-node-critical, containers: [{name: app, resources: {requests: {cpu: 1}}}]}
    shows: [small.status.reason=Preempting, critical.status.phase=Running]
  - {name: huge, pod: {priorityClassName: system-cluster-critical, containers: [{name: app, resources: {requests: {cpu: 4}}}]}, shows: [UnexpectedAdmissionError]}
