apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.example.test
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Site, plural: sites}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: site-system, name: webhook, path: /convert}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [image, replicas]
            properties:
              image: {type: string}
              replicas: {type: integer, format: int32, minimum: 0}
          status:
            type: object
            properties:
              readyReplicas: {type: integer, format: int32}
  - name: v1alpha1
    served: true
    storage: false
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [image, size]
            properties:
              image: {type: string}
              size: {type: integer, format: int32, minimum: 0}
          status:
            type: object
            properties:
              readyReplicas: {type: integer, format: int32}
