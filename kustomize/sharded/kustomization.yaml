apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../kwok
- ../rbac/shards
- disruption-budget.yaml
labels:
- pairs:
    app: kwok-controller
patches:
- path: replicas.yaml
- target: {kind: Deployment, name: kwok-controller}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --shard-group=kwok-controller}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --shard-namespace=kwok-shards}
