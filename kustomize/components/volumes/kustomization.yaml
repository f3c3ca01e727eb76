# The provisioner volumes.kwokctl.dev and its class, which becomes the default if the cluster has none.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- target: {kind: Deployment, name: kwok-controller}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --simulate-volumes}
