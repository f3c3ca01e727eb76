# Synthetic addresses for Services of type LoadBalancer. Not for a cluster that has real load balancers.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- target: {kind: Deployment, name: kwok-controller}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --simulate-load-balancers}
