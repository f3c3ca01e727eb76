apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kwok-controller-volumes
rules:
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list, watch, update]
- apiGroups: [""]
  resources: [persistentvolumeclaims/status]
  verbs: [update]
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [list, watch, create, update, delete]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [list, watch, create]
# The class gives up being the default when another appears.
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  resourceNames: [virtual]
  verbs: [update]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers]
  verbs: [create]
# An annotation there records that the class was made.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kwok-controller-volumes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kwok-controller-volumes
subjects:
- kind: ServiceAccount
  name: kwok-controller
  namespace: kube-system
