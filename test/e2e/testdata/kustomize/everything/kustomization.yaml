apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../../../kustomize/sharded
components:
- ../../../../../kustomize/components/load-balancers
- ../../../../../kustomize/components/metrics-api
- ../../../../../kustomize/components/references
- ../../../../../kustomize/components/strict
- ../../../../../kustomize/components/volume-stages
- ../../../../../kustomize/components/volumes
