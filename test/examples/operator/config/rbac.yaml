apiVersion: v1
kind: Namespace
metadata: {name: site-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: site-system, name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: site-operator}
rules:
- {apiGroups: [example.test], resources: [sites], verbs: [get, list, watch]}
- {apiGroups: [example.test], resources: [sites/status, sites/finalizers], verbs: [update]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: site-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects:
- {kind: ServiceAccount, namespace: site-system, name: operator}
