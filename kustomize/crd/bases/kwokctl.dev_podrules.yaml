---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: podrules.kwokctl.dev
spec:
  group: kwokctl.dev
  names:
    categories:
    - kwokctl
    kind: PodRule
    listKind: PodRuleList
    plural: podrules
    singular: podrule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Accepted")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PodRule says how the containers of the pods that match it behave.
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
            description: Spec selects pods and sets their behaviour.
            properties:
              checkReferences:
                description: CheckReferences keeps a container from starting until
                  the ConfigMaps and Secrets that it needs exist.
                type: boolean
              exitCode:
                description: ExitCode is what a container exits with. Without RunTime,
                  a container that would run forever fails immediately.
                format: int32
                maximum: 255
                minimum: 0
                type: integer
              exitReason:
                description: ExitReason is the cause of the exit in one word, such
                  as OOMKilled.
                pattern: ^[A-Za-z][A-Za-z0-9]{0,127}$
                type: string
              failurePercent:
                description: |-
                  FailurePercent is the probability that ExitCode, ExitReason, ImagePullFailure
                  and NeverReady apply to a run of a container. The default is 100.
                format: int32
                maximum: 100
                minimum: 0
                type: integer
              followCommands:
                description: FollowCommands takes a container's run time, exit code
                  and log from reading its command.
                type: boolean
              imagePullFailure:
                description: ImagePullFailure keeps a container from starting, with
                  ImagePullBackOff.
                type: boolean
              images:
                description: Images selects containers, including init containers,
                  by their image as written in the pod. A * matches any text.
                items:
                  maxLength: 512
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              load:
                description: Load is the total usage of the matching pods over time.
                  It is shared evenly among those that are Ready.
                items:
                  description: LoadStep changes the load at one time. A resource that
                    it leaves out stays as it was.
                  properties:
                    after:
                      description: After is the time since the rule's creation, such
                        as 20m. The default is 0s.
                      maxLength: 64
                      type: string
                    cpu:
                      description: CPU is the number of cores that the pods use together.
                      maxItems: 0
                      maxProperties: 0
                      minItems: 1
                      minProperties: 1
                      not: {enum: [true, false]}
                      pattern: ^([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-preserve-unknown-fields: true
                    memory:
                      description: Memory is the amount that the pods use together.
                      maxItems: 0
                      maxProperties: 0
                      minItems: 1
                      minProperties: 1
                      not: {enum: [true, false]}
                      pattern: ^([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              loadPeriod:
                description: LoadPeriod makes Load start over at this interval, such
                  as 24h. Without it, the last step holds forever.
                maxLength: 64
                type: string
              log:
                description: Log is what `kubectl logs` shows of each container.
                maxLength: 65536
                type: string
              namespaces:
                description: Namespaces chooses pods by their namespace.
                items:
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              neverReady:
                description: NeverReady lets a container run without becoming ready.
                type: boolean
              probeTiming:
                description: ProbeTiming lets startup and readiness probes pass only
                  when their delay, period and threshold allow.
                type: boolean
              readinessDelay:
                description: ReadinessDelay is how long a container runs before it
                  is ready.
                maxLength: 64
                pattern: ^(forever|(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)([.][.]([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)?)$
                type: string
              runTime:
                description: RunTime is how long a container runs before it exits.
                maxLength: 64
                pattern: ^(forever|(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)([.][.]([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)?)$
                type: string
              selector:
                description: Selector chooses pods by their labels.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: has an unknown field; the known ones are matchLabels and
                    matchExpressions
                  rule: 'size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions)
                    ? 1 : 0)'
              shutdownTime:
                description: ShutdownTime is how long a container takes to stop, up
                  to its pod's grace period.
                maxLength: 64
                pattern: ^(forever|(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)([.][.]([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)?)$
                type: string
              startDelay:
                description: StartDelay is how long a container waits for its first
                  start.
                maxLength: 64
                pattern: ^(forever|(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)([.][.]([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)?)$
                type: string
              usage:
                additionalProperties:
                  maxItems: 0
                  maxProperties: 0
                  minItems: 1
                  minProperties: 1
                  not: {enum: [true, false]}
                  pattern: ^([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                  x-kubernetes-preserve-unknown-fields: true
                description: Usage is the cpu and memory that each container uses,
                  for the metrics API.
                maxProperties: 2
                type: object
            type: object
          status:
            description: Status is written by the simulator.
            properties:
              conditions:
                description: Conditions hold Accepted.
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
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
