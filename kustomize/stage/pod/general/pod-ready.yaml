# Starts the containers of an initialized pod, and makes it Ready.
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
        key: .status.conditions[] | select(.type == "Initialized") | .status
        operator: In
        values: ["True"]
    - jq:
        key: .status.containerStatuses[].state.running
        operator: DoesNotExist
  weight: 1
  weightFrom:
    jq:
      expression: .metadata.annotations["pod-ready.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["pod-ready.stage.kwok.x-k8s.io/delay"]
    jitterDurationMilliseconds: 5000
    jitterDurationFrom:
      jq:
        expression: .metadata.annotations["pod-ready.stage.kwok.x-k8s.io/jitter-delay"]
  next:
    statusTemplate: |
      {{- $now := Now | Quote }}
      phase: Running
      {{- if not .status.startTime }}
      startTime: {{ $now }}
      {{- end }}
      conditions:
      - {type: ContainersReady, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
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
