apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- pvc-provision.yaml
- pv-bind.yaml
- pvc-delete.yaml
- pv-delete.yaml
