# Renews the conditions of a Ready node often enough for a cluster without node leases.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-heartbeat
spec:
  resourceRef:
    apiGroup: v1
    kind: Node
  selector:
    matchExpressions:
    - jq:
        key: .status.phase
        operator: In
        values: [Running]
    - jq:
        key: .status.conditions[] | select(.type == "Ready") | .status
        operator: In
        values: ["True"]
  delay:
    durationMilliseconds: 20000
    jitterDurationMilliseconds: 25000
  immediateNextStage: true
  next:
    statusTemplate: |
      {{- $now := Now }}
      {{- $since := dict }}
      {{- range .status.conditions }}
      {{- $_ := set $since (print .type "=" .status) .lastTransitionTime }}
      {{- end }}
      conditions:
      {{- range NodeConditions }}
      - type: {{ Quote .type }}
        status: {{ Quote .status }}
        reason: {{ Quote .reason }}
        message: {{ Quote .message }}
        lastHeartbeatTime: {{ Quote $now }}
        lastTransitionTime: {{ get $since (print .type "=" .status) | default $now | Quote }}
      {{- end }}
