apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../crd
- ../rbac
- config.yaml
- deployment.yaml
- service.yaml
- flow-schema.yaml
labels:
- pairs:
    app: kwok-controller
