apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
rules:
- {apiGroups: [""], resources: [secrets], resourceNames: ["{{ .Release.Name }}"], verbs: [get, update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
rules:
- {apiGroups: [operator.test], resources: [widgets], verbs: [list, watch]}
- {apiGroups: [operator.test], resources: [widgets/status], verbs: [update]}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: ["{{ .Release.Name }}"], verbs: [patch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], resourceNames: [v1.builds.operator.test], verbs: [patch]}
{{- range list "Role" "ClusterRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: {{ $.Release.Name }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: {{ $.Release.Name }}
subjects:
- kind: ServiceAccount
  namespace: {{ $.Release.Namespace }}
  name: {{ $.Release.Name }}
{{- end }}
