# Strict fidelity. It needs the component references too, and attaches the volumes of the component volumes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- target: {kind: Deployment, name: kwok-controller}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --fidelity=strict}
