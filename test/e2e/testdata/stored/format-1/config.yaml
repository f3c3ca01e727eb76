apiVersion: config.kwok.x-k8s.io/v1alpha1
kind: KwokctlConfiguration
options:
  kubeVersion: "1.37"
  followCommands: true
  podCIDR: 10.64.0.0/10
componentsPatches:
- name: kube-apiserver
  extraArgs: [{key: event-ttl, value: 2h}]
---
apiVersion: kwokctl.dev/v1alpha1
kind: NodeFleet
metadata: {name: pool}
spec: {replicas: 2}
---
apiVersion: kwokctl.dev/v1alpha1
kind: NodeRule
metadata: {name: marked}
spec:
  labels: {example.test/marked: "yes"}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterResourceUsage
metadata: {name: busy}
spec:
  usages: [{usage: {memory: {value: 77Mi}}}]
