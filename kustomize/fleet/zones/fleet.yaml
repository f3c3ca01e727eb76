# Thirty general-purpose nodes, ten in each of three zones.
apiVersion: kwokctl.dev/v1alpha1
kind: NodeFleet
metadata:
  name: zones
spec:
  replicas: 30
  zones: [zone-a, zone-b, zone-c]
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
  reserved: {cpu: 500m, memory: 1Gi}
  labels:
    type: kwok
  # The controller manages nodes with this annotation, and the taint keeps real workloads off them.
  annotations:
    kwok.x-k8s.io/node: fake
  taints:
  - {key: kwok.x-k8s.io/node, value: fake, effect: NoSchedule}
