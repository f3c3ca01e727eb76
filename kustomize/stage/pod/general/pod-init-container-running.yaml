# Starts all init containers together.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-init-container-running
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
        key: .status.initContainerStatuses[].state.waiting
        operator: Exists
  weight: 1
  weightFrom:
    jq:
      expression: .metadata.annotations["pod-init-container-running.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["pod-init-container-running.stage.kwok.x-k8s.io/delay"]
    jitterDurationMilliseconds: 5000
    jitterDurationFrom:
      jq:
        expression: .metadata.annotations["pod-init-container-running.stage.kwok.x-k8s.io/jitter-delay"]
  next:
    statusTemplate: |
      {{- $now := Now | Quote }}
      initContainerStatuses:
      {{- range .spec.initContainers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        ready: true
        started: true
        state:
          running: {startedAt: {{ $now }}}
      {{- end }}
