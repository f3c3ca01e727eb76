# Keeps a labelled node not Ready. It goes on matching, so that its weight keeps node-initialize from healing
# the node until the label is removed.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-not-ready
spec:
  resourceRef:
    apiGroup: v1
    kind: Node
  selector:
    matchLabels:
      node-not-ready.stage.kwok.x-k8s.io: "true"
    matchExpressions:
    - jq:
        key: .status.phase
        operator: In
        values: [Running]
  weight: 10000
  weightFrom:
    jq:
      expression: .metadata.annotations["node-not-ready.stage.kwok.x-k8s.io/weight"]
  delay:
    durationMilliseconds: 1000
    durationFrom:
      jq:
        expression: .metadata.annotations["node-not-ready.stage.kwok.x-k8s.io/delay"]
    jitterDurationMilliseconds: 1000
    jitterDurationFrom:
      jq:
        expression: .metadata.annotations["node-not-ready.stage.kwok.x-k8s.io/jitter-delay"]
  next:
    statusTemplate: |
      {{- $annotations := or .metadata.annotations dict }}
      {{- $prefix := "node-not-ready.stage.kwok.x-k8s.io/" }}
      {{- $type := get $annotations (print $prefix "type") }}
      {{- $reason := get $annotations (print $prefix "reason") | default "nodeFailed" }}
      {{- $message := get $annotations (print $prefix "message") | default "node failed" }}
      {{- $conditions := dict }}
      {{- range NodeConditions }}
      {{- $_ := set $conditions .type . }}
      {{- end }}
      {{- with $type }}
      {{- $_ := set $conditions . (dict "type" . "status" "True" "reason" $reason "message" $message) }}
      {{- end }}
      {{- $_ := set $conditions "Ready" (dict "type" "Ready" "status" "False" "reason" $reason "message" $message) }}
      {{- $now := Now }}
      {{- $since := dict }}
      {{- range .status.conditions }}
      {{- $_ := set $since (print .type "=" .status) .lastTransitionTime }}
      {{- end }}
      conditions:
      {{- range $conditions }}
      - type: {{ Quote .type }}
        status: {{ Quote .status }}
        reason: {{ Quote .reason }}
        message: {{ Quote .message }}
        lastHeartbeatTime: {{ Quote $now }}
        lastTransitionTime: {{ get $since (print .type "=" .status) | default $now | Quote }}
      {{- end }}
