# Gives a new pod its addresses, with every container waiting.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-create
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
        key: .status.podIP
        operator: DoesNotExist
    - jq:
        key: .status.phase
        operator: NotIn
        values: [Succeeded, Failed]
  weight: 1
  weightFrom:
    jq:
      expression: .metadata.annotations["pod-create.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["pod-create.stage.kwok.x-k8s.io/delay"]
    jitterDurationMilliseconds: 5000
    jitterDurationFrom:
      jq:
        expression: .metadata.annotations["pod-create.stage.kwok.x-k8s.io/jitter-delay"]
  next:
    event:
      type: Normal
      reason: Created
      message: Created container
    statusTemplate: |
      {{- $now := Now | Quote }}
      {{- $names := list }}
      {{- range .spec.containers }}
      {{- $names = append $names .name }}
      {{- end }}
      {{- $initNames := list }}
      {{- range .spec.initContainers }}
      {{- $initNames = append $initNames .name }}
      {{- end }}
      phase: Pending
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
      {{- if $initNames }}
      - type: Initialized
        status: "False"
        reason: ContainersNotInitialized
        message: {{ printf "containers with incomplete status: %v" $initNames | Quote }}
        lastTransitionTime: {{ $now }}
      {{- else }}
      - {type: Initialized, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
      {{- end }}
      - type: ContainersReady
        status: "False"
        reason: ContainersNotReady
        message: {{ printf "containers with unready status: %v" $names | Quote }}
        lastTransitionTime: {{ $now }}
      - type: Ready
        status: "False"
        reason: ContainersNotReady
        message: {{ printf "containers with unready status: %v" $names | Quote }}
        lastTransitionTime: {{ $now }}
      {{- range .spec.readinessGates }}
      - {type: {{ Quote .conditionType }}, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
      {{- end }}
      {{- if .spec.initContainers }}
      initContainerStatuses:
      {{- range .spec.initContainers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        ready: false
        started: false
        state:
          waiting: {reason: PodInitializing}
      {{- end }}
      {{- end }}
      containerStatuses:
      {{- range .spec.containers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        ready: false
        started: false
        state:
          waiting: {reason: {{ if $initNames }}PodInitializing{{ else }}ContainerCreating{{ end }}}
      {{- end }}
