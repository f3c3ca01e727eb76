# For replicas that run with --shard-group=kwok-controller --shard-namespace=kwok-shards.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- leases.yaml
