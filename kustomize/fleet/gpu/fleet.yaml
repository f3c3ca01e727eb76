# Four nodes with eight GPUs each, which pods ask for as the extended resource nvidia.com/gpu.
apiVersion: kwokctl.dev/v1alpha1
kind: NodeFleet
metadata:
  name: gpu
spec:
  replicas: 4
  capacity: {cpu: 96, memory: 1Ti, pods: 110, nvidia.com/gpu: 8}
  labels:
    type: kwok
  # The controller manages nodes with this annotation, and the first taint keeps real workloads off them.
  annotations:
    kwok.x-k8s.io/node: fake
  taints:
  - {key: kwok.x-k8s.io/node, value: fake, effect: NoSchedule}
  - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
