# What the suite assumes about its images, which are never pulled here.
kind: PodRule
metadata:
  name: pause-runs-until-stopped
spec:
  images: ["registry.k8s.io/pause:*"]
  runTime: forever
---
kind: PodRule
metadata:
  name: missing-images
spec:
  images: ["foo:non-existent", "webserver:404"]
  imagePullFailure: true
---
kind: PodRule
metadata:
  name: servers-take-a-moment-to-stop
spec:
  images: ["registry.k8s.io/e2e-test-images/agnhost:*"]
  shutdownTime: 2s
