apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kwok-controller-strict
rules:
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, volumeattachments]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csinodes]
  verbs: [create, update]
- apiGroups: [storage.k8s.io]
  resources: [volumeattachments/status]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kwok-controller-strict
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kwok-controller-strict
subjects:
- kind: ServiceAccount
  name: kwok-controller
  namespace: kube-system
