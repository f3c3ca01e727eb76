apiVersion: v1
kind: Pod
metadata: {name: trainer}
spec:
  containers:
  - name: main
    image: example.test/trainer:1
    resources:
      limits: {nvidia.com/gpu: 1}
