apiVersion: apps/v1
kind: Deployment
metadata:
  name: kwok-controller
  namespace: kube-system
spec:
  replicas: 3
  # A selector cannot change, so this is refused over the base's Deployment. A rolling
  # update from that would run replicas that share the nodes beside ones that do not.
  selector:
    matchLabels:
      kwokctl.dev/sharded: "true"
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        kwokctl.dev/sharded: "true"
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: kwok-controller
