# Renews the status of a Ready node every ten minutes. Between those, its lease shows that it is alive.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-heartbeat-with-lease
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
    durationMilliseconds: 600000
    jitterDurationMilliseconds: 610000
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
      {{- with NodePort }}
      daemonEndpoints:
        kubeletEndpoint:
          Port: {{ . }}
      {{- end }}
      {{- if and (not .status.addresses) (or NodeIP NodeName) }}
      addresses:
      {{- with NodeIP }}
      - {type: InternalIP, address: {{ Quote . }}}
      {{- end }}
      {{- with NodeName }}
      - {type: Hostname, address: {{ Quote . }}}
      {{- end }}
      {{- end }}
