# The rights that stage/volume/fast needs. Apply that afterwards: no Stage can be made together with its definition.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
