apiVersion: kwokctl.dev/v1alpha1
kind: NodeFleet
metadata: {name: bare}
spec:
  annotations: {kwok.x-k8s.io/node: fake}
---
apiVersion: kwokctl.dev/v1alpha1
kind: NodeRule
metadata: {name: rack}
spec:
  labels: {example.test/rack: r7}
---
apiVersion: kwokctl.dev/v1alpha1
kind: PodRule
metadata: {name: slow}
spec:
  namespaces: [elsewhere]
  startDelay: 1s
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Metric
metadata: {name: one}
spec:
  path: /metrics/nodes/{nodeName}/one
  metrics: [{name: one, kind: gauge, dimension: node, value: "1.0"}]
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ResourceUsage
metadata: {name: train}
spec:
  usages: [{usage: {cpu: {value: 10m}}}]
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterResourceUsage
metadata: {name: all}
spec:
  usages: [{usage: {cpu: {value: 1m}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpu}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]
