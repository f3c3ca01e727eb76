apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- pod-container-running-failed.yaml
- pod-init-container-running-failed.yaml
