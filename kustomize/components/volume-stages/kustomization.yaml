# kwok's stages for claims of the class kwok-volume, and the rights that they need.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
- ../../stage/volume/fast
