# kwok checks who calls its kubelet API: the certificate against the cluster's authorities, and then the caller's rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kwok-controller-authentication-reader
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
- kind: ServiceAccount
  name: kwok-controller
  namespace: kube-system
