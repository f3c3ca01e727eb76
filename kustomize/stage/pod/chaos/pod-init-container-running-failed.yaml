# Fails a labelled pod before it runs, by ending one or all of its init containers. A pod with none fails too.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-init-container-running-failed
spec:
  resourceRef:
    apiGroup: v1
    kind: Pod
  selector:
    matchLabels:
      pod-init-container-running-failed.stage.kwok.x-k8s.io: "true"
    matchExpressions:
    - jq:
        key: .metadata.deletionTimestamp
        operator: DoesNotExist
    - jq:
        key: .status.phase
        operator: In
        values: [Pending]
  weight: 10000
  weightFrom:
    jq:
      expression: .metadata.annotations["pod-init-container-running-failed.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["pod-init-container-running-failed.stage.kwok.x-k8s.io/delay"]
    jitterDurationMilliseconds: 1000
    jitterDurationFrom:
      jq:
        expression: .metadata.annotations["pod-init-container-running-failed.stage.kwok.x-k8s.io/jitter-delay"]
  next:
    statusTemplate: |
      {{- $now := Now | Quote }}
      {{- $annotations := or .metadata.annotations dict }}
      {{- $prefix := "pod-init-container-running-failed.stage.kwok.x-k8s.io/" }}
      {{- $chosen := get $annotations (print $prefix "container-name") }}
      {{- $exitCode := get $annotations (print $prefix "exit-code") | default "1" }}
      {{- $reason := get $annotations (print $prefix "reason") | default "initContainerError" }}
      {{- $message := get $annotations (print $prefix "message") | default "initContainer reported errors" }}
      {{- if not (regexMatch "^-?[0-9]{1,9}$" $exitCode) }}
      {{- fail (printf "annotation %sexit-code is %q: give a whole number" $prefix $exitCode) }}
      {{- end }}
      {{- $names := list }}
      {{- range .spec.initContainers }}
      {{- $names = append $names .name }}
      {{- end }}
      {{- if and $chosen (not (has $chosen $names)) }}
      {{- fail (printf "annotation %scontainer-name is %q: name one of the init containers %v" $prefix $chosen $names) }}
      {{- end }}
      phase: Failed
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
      - {type: Initialized, status: "False", reason: ContainersNotInitialized, message: null, lastTransitionTime: {{ $now }}}
      - {type: ContainersReady, status: "False", reason: PodFailed, message: null, lastTransitionTime: {{ $now }}}
      - {type: Ready, status: "False", reason: PodFailed, message: null, lastTransitionTime: {{ $now }}}
      {{- if .spec.initContainers }}
      initContainerStatuses:
      {{- range .spec.initContainers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        restartCount: 0
        {{- if or (not $chosen) (eq .name $chosen) }}
        ready: false
        started: false
        state:
          terminated:
            exitCode: {{ atoi $exitCode }}
            reason: {{ Quote $reason }}
            message: {{ Quote $message }}
            startedAt: {{ $now }}
            finishedAt: {{ $now }}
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
        ready: false
        started: false
        state:
          waiting: {reason: PodInitializing}
      {{- end }}
