# Four nodes with eight GPUs each, which pods claim through the DeviceClass gpu.example.com. Needs Kubernetes 1.34.
apiVersion: kwokctl.dev/v1alpha1
kind: NodeFleet
metadata:
  name: gpu-dra
spec:
  replicas: 4
  capacity: {cpu: 96, memory: 1Ti, pods: 110}
  devices:
  - driver: gpu.example.com
    count: 8
    attributes: {model: a100}
    capacity: {memory: 80Gi}
  labels:
    type: kwok
  # The controller manages nodes with this annotation, and the taint keeps real workloads off them.
  annotations:
    kwok.x-k8s.io/node: fake
  taints:
  - {key: kwok.x-k8s.io/node, value: fake, effect: NoSchedule}
