---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: stages.kwok.x-k8s.io
spec:
  group: kwok.x-k8s.io
  names:
    kind: Stage
    listKind: StageList
    plural: stages
    singular: stage
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.resourceRef.kind
      name: Kind
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Stage changes the objects that match it, after a delay.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: StageSpec says which objects change, when and how.
            properties:
              delay:
                description: Delay is the time from the match to the steps.
                properties:
                  durationFrom:
                    description: DurationFrom overrides DurationMilliseconds if it
                      gives a value.
                    properties:
                      cel:
                        description: Expression holds a program.
                        properties:
                          expression:
                            type: string
                        type: object
                      expressionFrom:
                        description: ExpressionFrom is the older form of JQ.
                        type: string
                      jq:
                        description: Expression holds a program.
                        properties:
                          expression:
                            type: string
                        type: object
                    type: object
                  durationMilliseconds:
                    description: DurationMilliseconds is the minimum.
                    format: int64
                    type: integer
                  jitterDurationFrom:
                    description: JitterDurationFrom overrides JitterDurationMilliseconds
                      if it gives a value.
                    properties:
                      cel:
                        description: Expression holds a program.
                        properties:
                          expression:
                            type: string
                        type: object
                      expressionFrom:
                        description: ExpressionFrom is the older form of JQ.
                        type: string
                      jq:
                        description: Expression holds a program.
                        properties:
                          expression:
                            type: string
                        type: object
                    type: object
                  jitterDurationMilliseconds:
                    description: JitterDurationMilliseconds is the maximum. It is
                      not added to the minimum.
                    format: int64
                    type: integer
                type: object
              immediateNextStage:
                description: ImmediateNextStage matches the patched object again without
                  waiting for the watch.
                type: boolean
              next:
                description: Next is the older form of Steps, and is ignored if Steps
                  is set.
                properties:
                  delete:
                    type: boolean
                  event:
                    description: Event is recorded about the object. Its fields are
                      text, not templates.
                    properties:
                      message:
                        type: string
                      reason:
                        type: string
                      type:
                        description: Type is Normal or Warning.
                        type: string
                    type: object
                  finalizers:
                    description: Finalizers are first emptied or removed, and then
                      added.
                    properties:
                      add:
                        items:
                          description: Finalizer names a finalizer.
                          properties:
                            value:
                              type: string
                          type: object
                        type: array
                      empty:
                        type: boolean
                      remove:
                        items:
                          description: Finalizer names a finalizer.
                          properties:
                            value:
                              type: string
                          type: object
                        type: array
                    type: object
                  patches:
                    items:
                      description: Patch changes the object.
                      properties:
                        impersonation:
                          description: Impersonation names the user that a request
                            is sent as.
                          properties:
                            username:
                              type: string
                          required:
                          - username
                          type: object
                        root:
                          description: Root is a key of the object that the patch
                            is nested under.
                          type: string
                        subresource:
                          description: Subresource is empty for the object itself.
                          type: string
                        template:
                          description: Template is a Go template over the object that
                            gives YAML.
                          type: string
                        type:
                          description: Type is json, merge or strategic. The default
                            is strategic for pods and nodes, and merge for the rest.
                          type: string
                      type: object
                    type: array
                  statusPatchAs:
                    description: StatusPatchAs is the user to impersonate for StatusTemplate.
                    properties:
                      username:
                        type: string
                    required:
                    - username
                    type: object
                  statusSubresource:
                    description: StatusSubresource is the subresource that StatusTemplate
                      patches. The default is status, and "" is the object itself.
                    type: string
                  statusTemplate:
                    description: StatusTemplate is a patch with the root status. It
                      is ignored if Patches is set.
                    type: string
                type: object
              resourceRef:
                description: ResourceRef is the kind of the objects.
                properties:
                  apiGroup:
                    default: v1
                    description: APIGroup is a whole apiVersion, such as apps/v1.
                      The default is v1.
                    type: string
                  kind:
                    minLength: 1
                    type: string
                required:
                - kind
                type: object
              selector:
                description: Selector chooses objects. An empty one matches all, and
                  without one the stage matches none.
                properties:
                  matchAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      description: MatchExpression is a test in jq or in CEL. Key,
                        Operator and Values are the older form of JQ.
                      properties:
                        cel:
                          description: CEL sees the object as self, and gives a bool.
                          properties:
                            expression:
                              type: string
                          type: object
                        jq:
                          description: JQRequirement tests the results of a jq program.
                          properties:
                            key:
                              description: Key is the program.
                              type: string
                            operator:
                              description: Operator is In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              description: Values are what In and NotIn compare with.
                              items:
                                description: 'Text is a string that may be written
                                  without quotes: true and 3 mean "true" and "3".'
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                        key:
                          description: Key is the program.
                          type: string
                        operator:
                          description: Operator is In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: Values are what In and NotIn compare with.
                          items:
                            description: 'Text is a string that may be written without
                              quotes: true and 3 mean "true" and "3".'
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: has an unknown field; the known ones are matchLabels, matchAnnotations
                    and matchExpressions
                  rule: 'size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchAnnotations)
                    ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)'
              steps:
                description: Steps run in order.
                items:
                  description: Step holds actions, which run in the order of these
                    fields.
                  properties:
                    apply:
                      description: Apply creates another object, or patches it if
                        it exists.
                      properties:
                        impersonation:
                          description: Impersonation names the user that a request
                            is sent as.
                          properties:
                            username:
                              type: string
                          required:
                          - username
                          type: object
                        subresource:
                          description: Subresource is patched in place of the object,
                            which must then exist.
                          type: string
                        template:
                          description: Template is a Go template over the matched
                            object that gives a whole object as YAML.
                          type: string
                        type:
                          description: Type is apply, merge or strategic. The default
                            is apply.
                          type: string
                      type: object
                    delete:
                      description: Delete deletes the object with no grace period.
                        Only events follow it.
                      type: boolean
                    event:
                      description: Event is recorded about the object. Its fields
                        are text, not templates.
                      properties:
                        message:
                          type: string
                        reason:
                          type: string
                        type:
                          description: Type is Normal or Warning.
                          type: string
                      type: object
                    finalizers:
                      description: Finalizers are first emptied or removed, and then
                        added.
                      properties:
                        add:
                          items:
                            description: Finalizer names a finalizer.
                            properties:
                              value:
                                type: string
                            type: object
                          type: array
                        empty:
                          type: boolean
                        remove:
                          items:
                            description: Finalizer names a finalizer.
                            properties:
                              value:
                                type: string
                            type: object
                          type: array
                      type: object
                    patch:
                      description: Patch changes the object.
                      properties:
                        impersonation:
                          description: Impersonation names the user that a request
                            is sent as.
                          properties:
                            username:
                              type: string
                          required:
                          - username
                          type: object
                        root:
                          description: Root is a key of the object that the patch
                            is nested under.
                          type: string
                        subresource:
                          description: Subresource is empty for the object itself.
                          type: string
                        template:
                          description: Template is a Go template over the object that
                            gives YAML.
                          type: string
                        type:
                          description: Type is json, merge or strategic. The default
                            is strategic for pods and nodes, and merge for the rest.
                          type: string
                      type: object
                  type: object
                type: array
              weight:
                description: Weight is the stage's relative probability of being chosen
                  among all that match.
                format: int64
                minimum: 0
                type: integer
              weightFrom:
                description: WeightFrom overrides Weight if it gives a value.
                properties:
                  cel:
                    description: Expression holds a program.
                    properties:
                      expression:
                        type: string
                    type: object
                  expressionFrom:
                    description: ExpressionFrom is the older form of JQ.
                    type: string
                  jq:
                    description: Expression holds a program.
                    properties:
                      expression:
                        type: string
                    type: object
                type: object
            required:
            - resourceRef
            type: object
          status:
            description: Status reports whether an object from the API was accepted.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
