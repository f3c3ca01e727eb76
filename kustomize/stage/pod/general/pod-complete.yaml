# Ends a Job's pod with success once it is Ready.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-complete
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
        values: [Running]
    - jq:
        key: .status.conditions[] | select(.type == "Ready") | .status
        operator: In
        values: ["True"]
    - jq:
        key: .metadata.ownerReferences[].kind
        operator: In
        values: [Job]
  weight: 1
  weightFrom:
    jq:
      expression: .metadata.annotations["pod-complete.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["pod-complete.stage.kwok.x-k8s.io/delay"]
    jitterDurationMilliseconds: 5000
    jitterDurationFrom:
      jq:
        expression: .metadata.annotations["pod-complete.stage.kwok.x-k8s.io/jitter-delay"]
  next:
    statusTemplate: |
      {{- $now := Now | Quote }}
      phase: Succeeded
      conditions:
      - {type: ContainersReady, status: "False", reason: PodCompleted, message: null, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "False", reason: PodCompleted, message: null, lastTransitionTime: {{ $now }}}
      containerStatuses:
      {{- range .spec.containers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        ready: false
        started: false
        state:
          terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}
      {{- end }}
      {{- if .spec.initContainers }}
      initContainerStatuses:
      {{- range .spec.initContainers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        ready: true
        started: false
        state:
          terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}
      {{- end }}
      {{- end }}
