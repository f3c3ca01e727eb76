# Takes a pod from Pending to Running and Ready in one write. Init containers have completed, and sidecars
# run.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-ready
spec:
  resourceRef:
    apiGroup: v1
    kind: Pod
  selector:
    matchExpressions:
    - jq:
        key: .metadata.deletionTimestamp
        operator: DoesNotExist
    - jq:
        key: .status.phase
        operator: In
        values: [Pending]
    - jq:
        key: .status.conditions[] | select(.type == "Ready") | .status
        operator: NotIn
        values: ["True"]
  next:
    statusTemplate: |
      {{- $now := Now | Quote }}
      phase: Running
      {{- if not .status.startTime }}
      startTime: {{ $now }}
      {{- end }}
      {{- $node := or .spec.nodeName "" }}
      {{- with NodeIPsWith $node }}
      hostIP: {{ first . | Quote }}
      hostIPs:
      {{- range . }}
      - ip: {{ Quote . }}
      {{- end }}
      {{- end }}
      {{- if not .status.podIP }}
      {{- with PodIPsWith $node (or .spec.hostNetwork false) (or .metadata.uid "") .metadata.name (or .metadata.namespace "") }}
      podIP: {{ first . | Quote }}
      podIPs:
      {{- range . }}
      - ip: {{ Quote . }}
      {{- end }}
      {{- end }}
      {{- end }}
      conditions:
      - {type: Initialized, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
      - {type: ContainersReady, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
      {{- range .spec.readinessGates }}
      - {type: {{ Quote .conditionType }}, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
      {{- end }}
      {{- if .spec.initContainers }}
      initContainerStatuses:
      {{- range .spec.initContainers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        {{- if eq (or .restartPolicy "") "Always" }}
        ready: true
        started: true
        state:
          running: {startedAt: {{ $now }}}
        {{- else }}
        ready: true
        started: false
        state:
          terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}
        {{- end }}
      {{- end }}
      {{- end }}
      containerStatuses:
      {{- range .spec.containers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        ready: true
        started: true
        state:
          running: {startedAt: {{ $now }}}
      {{- end }}
