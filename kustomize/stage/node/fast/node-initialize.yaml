# Makes a node Ready at once, and fills in only what it lacks. It also heals a node that was marked not Ready.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-initialize
spec:
  resourceRef:
    apiGroup: v1
    kind: Node
  selector:
    matchExpressions:
    - jq:
        key: .status.conditions[] | select(.type == "Ready") | .status
        operator: NotIn
        values: ["True"]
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
      phase: Running
      {{- $types := list }}
      {{- range .status.addresses }}
      {{- $types = append $types .type }}
      {{- end }}
      {{- $added := list }}
      {{- if and (not (has "InternalIP" $types)) NodeIP }}
      {{- $added = append $added (dict "type" "InternalIP" "address" NodeIP) }}
      {{- end }}
      {{- if and (not (has "Hostname" $types)) NodeName }}
      {{- $added = append $added (dict "type" "Hostname" "address" NodeName) }}
      {{- end }}
      {{- if $added }}
      # Addresses merge by type, which two of a dual-stack node share. So the list is replaced.
      addresses:
      - $patch: replace
      {{- range concat (or .status.addresses list) $added }}
      - {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with NodePort }}
      daemonEndpoints:
        kubeletEndpoint:
          Port: {{ . }}
      {{- end }}
      {{- if not .status.capacity }}
      capacity: {cpu: 1k, memory: 1Ti, pods: 1M}
      {{- end }}
      {{- if not .status.allocatable }}
      allocatable: {cpu: 1k, memory: 1Ti, pods: 1M}
      {{- end }}
      {{- $info := or .status.nodeInfo dict }}
      nodeInfo:
        architecture: {{ $info.architecture | default "amd64" | Quote }}
        operatingSystem: {{ $info.operatingSystem | default "linux" | Quote }}
        {{- range list "kubeletVersion" "kubeProxyVersion" "kernelVersion" "containerRuntimeVersion" }}
        {{ . }}: {{ get $info . | default (print "kwok-" Version) | Quote }}
        {{- end }}
