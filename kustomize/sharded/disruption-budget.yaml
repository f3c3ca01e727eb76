apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kwok-controller
  namespace: kube-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: kwok-controller
