apiVersion: v1
kind: ConfigMap
metadata:
  name: kwok
  namespace: kube-system
data:
  kwok.yaml: |
    apiVersion: config.kwok.x-k8s.io/v1alpha1
    kind: KwokConfiguration
    options:
      manageNodesWithAnnotationSelector: kwok.x-k8s.io/node=fake
      nodeLeaseDurationSeconds: 40
      nodePort: 10247
      # Reserved addresses, so that a Service over simulated pods does not lead to a real one.
      cidr: 240.0.0.0/9
      enableProfilingHandler: false
      enableCRDs:
      - Stage
      - Metric
      - ResourceUsage
      - ClusterResourceUsage
      - Logs
      - ClusterLogs
      - Exec
      - ClusterExec
      - Attach
      - ClusterAttach
      - PortForward
      - ClusterPortForward
