apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: issuers.certs.test}
spec:
  group: certs.test
  scope: Namespaced
  names: {plural: issuers, kind: Issuer}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
