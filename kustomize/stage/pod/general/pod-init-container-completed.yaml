# Ends the init containers with success, which initializes the pod. Sidecars go on running.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-init-container-completed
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
        key: .status.conditions[] | select(.type == "Initialized") | .status
        operator: NotIn
        values: ["True"]
    - jq:
        key: .status.initContainerStatuses[].state.running
        operator: Exists
  weight: 1
  weightFrom:
    jq:
      expression: .metadata.annotations["pod-init-container-completed.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["pod-init-container-completed.stage.kwok.x-k8s.io/delay"]
    jitterDurationMilliseconds: 5000
    jitterDurationFrom:
      jq:
        expression: .metadata.annotations["pod-init-container-completed.stage.kwok.x-k8s.io/jitter-delay"]
  next:
    statusTemplate: |
      {{- $now := Now | Quote }}
      conditions:
      - {type: Initialized, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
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
      containerStatuses:
      {{- range .spec.containers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        ready: false
        started: false
        state:
          waiting: {reason: ContainerCreating}
      {{- end }}
