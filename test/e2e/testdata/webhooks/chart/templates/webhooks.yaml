{{- range $path, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
# As in cert-manager, the CA bundle is left to an injector, which never runs.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: certs
  annotations:
    certs.test/inject-ca-from-secret: {{ $.Release.Namespace }}/certs-ca
webhooks:
- name: webhook.certs.test
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 30
  rules: [{apiGroups: [certs.test], apiVersions: [v1], operations: [CREATE], resources: ["*/*"]}]
  clientConfig:
    service:
      namespace: {{ $.Release.Namespace }}
      name: certs
      path: /{{ $path }}
{{- end }}
---
# As in ingress-nginx, the CA bundle is left to the Job below, whose pod runs no program.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: ingress}
webhooks:
- name: validate.ingress.test
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [ingresses]}]
  clientConfig:
    service:
      namespace: {{ .Release.Namespace }}
      name: ingress
      path: /networking/v1/ingresses
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ingress-patch
  annotations: {helm.sh/hook: "post-install,post-upgrade", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{name: patch, image: webhook.test/certgen}]
---
# Other charts make an authority of their own, anew at each upgrade.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
- name: validate.policy.test
  admissionReviewVersions: [v1beta1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [resourcequotas]}]
  clientConfig:
    caBundle: {{ (genCA "policy" 1).Cert | b64enc }}
    service:
      namespace: {{ .Release.Namespace }}
      name: policy
{{- if .Values.issuer }}
---
apiVersion: certs.test/v1
kind: Issuer
metadata: {name: own}
{{- end }}
