apiVersion: v1
kind: ServiceAccount
metadata:
  name: kwok-controller
  namespace: kube-system
