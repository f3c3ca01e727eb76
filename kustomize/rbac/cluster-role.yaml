apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kwok-controller
rules:
# Labels, taints and pod ranges are updates. Fleets create and delete nodes.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, create, update, delete]
# An update turns a fault's duration into its end. A kubelet's delete ends a graceful deletion.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, update, delete]
# A pod waits until its claims are bound.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, watch]
# A fleet drains the nodes that it removes or replaces.
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
# The built-in behaviour updates, and stages patch.
- apiGroups: [""]
  resources: [nodes/status, pods/status]
  verbs: [update, patch]
# Stages set labels and finalizers.
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list, watch, create, update, delete]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses]
  verbs: [list, watch, create]
- apiGroups: [kwokctl.dev]
  resources: [noderules, podrules]
  verbs: [list, watch]
# An update ends a foreground or orphaning deletion.
- apiGroups: [kwokctl.dev]
  resources: [nodefleets]
  verbs: [get, list, watch, update]
# Where OwnerReferencesPermissionEnforcement is on, a fleet's node cannot be made without the last.
- apiGroups: [kwokctl.dev]
  resources: [noderules/status, podrules/status, nodefleets/status, nodefleets/finalizers]
  verbs: [update]
- apiGroups: [kwok.x-k8s.io]
  resources: [stages, metrics, resourceusages, clusterresourceusages]
  verbs: [list, watch]
- apiGroups: [kwok.x-k8s.io]
  resources: [stages/status, metrics/status, resourceusages/status, clusterresourceusages/status]
  verbs: [update]
# Each stream's client must be allowed nodes/proxy.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# These are read for each stream.
- apiGroups: [kwok.x-k8s.io]
  resources: [logs, clusterlogs, execs, clusterexecs, attaches, clusterattaches, portforwards, clusterportforwards]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kwok-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kwok-controller
subjects:
- kind: ServiceAccount
  name: kwok-controller
  namespace: kube-system
