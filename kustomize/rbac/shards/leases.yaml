# Replicas delete each other's expired Leases, whose names are not known ahead.
# A namespace of their own keeps those of other controllers out of reach.
apiVersion: v1
kind: Namespace
metadata:
  name: kwok-shards
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kwok-controller
  namespace: kwok-shards
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kwok-controller
  namespace: kwok-shards
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kwok-controller
subjects:
- kind: ServiceAccount
  name: kwok-controller
  namespace: kube-system
