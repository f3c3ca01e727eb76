# metrics.k8s.io for simulated nodes and pods. It takes the place of a metrics-server, so real ones are then not listed.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- api-service.yaml
patches:
- target: {kind: Deployment, name: kwok-controller}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --simulate-metrics}
