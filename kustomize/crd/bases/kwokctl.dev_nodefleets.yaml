---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodefleets.kwokctl.dev
spec:
  group: kwokctl.dev
  names:
    categories:
    - kwokctl
    kind: NodeFleet
    listKind: NodeFleetList
    plural: nodefleets
    singular: nodefleet
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeFleet maintains a number of nodes from one template, named
          NAME-0, NAME-1 and so on.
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
            description: Spec describes the nodes.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: Annotations are set on each node.
                maxProperties: 256
                type: object
              bootDelay:
                description: BootDelay is how long a new node takes to become Ready,
                  such as 30s.
                pattern: ^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                type: string
              capacity:
                additionalProperties:
                  maxItems: 0
                  maxProperties: 0
                  minItems: 1
                  minProperties: 1
                  not: {enum: [true, false]}
                  pattern: ^([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                  x-kubernetes-preserve-unknown-fields: true
                description: Capacity is each node's amount of cpu, memory, pods or
                  an extended resource such as nvidia.com/gpu.
                maxProperties: 64
                type: object
              devices:
                description: Devices are published in ResourceSlices, for pods to
                  claim.
                items:
                  description: Device describes some identical devices of a node,
                    for dynamic resource allocation.
                  properties:
                    attributes:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      description: 'Attributes are what claims select by. Each is
                        a string, an integer, a boolean or {version: 1.2.3}.'
                      maxProperties: 32
                      type: object
                    capacity:
                      additionalProperties:
                        maxItems: 0
                        maxProperties: 0
                        minItems: 1
                        minProperties: 1
                        not: {enum: [true, false]}
                        pattern: ^([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                        x-kubernetes-preserve-unknown-fields: true
                      description: 'Capacity is what each device holds, such as memory:
                        40Gi.'
                      maxProperties: 32
                      type: object
                    count:
                      description: Count is how many of them each node has.
                      format: int32
                      maximum: 1024
                      minimum: 1
                      type: integer
                    driver:
                      description: Driver names the devices' driver and their DeviceClass,
                        such as gpu.example.com.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - count
                  - driver
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              drainTimeout:
                description: |-
                  DrainTimeout is how long a node that is removed or replaced waits for the eviction of its
                  pods. The default is 10m. With 0s, nodes go at once, whatever the disruption budgets.
                pattern: ^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                type: string
              kubeletVersion:
                description: KubeletVersion is what the nodes report, such as v1.35.0.
                  The default is the cluster's version.
                maxLength: 64
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels are set on each node.
                maxProperties: 256
                type: object
              price:
                description: Price is the cost of one node for an hour, such as 0.096.
                maxItems: 0
                maxProperties: 0
                minItems: 1
                minProperties: 1
                not: {enum: [true, false]}
                pattern: ^([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                x-kubernetes-preserve-unknown-fields: true
              replicas:
                default: 1
                description: Replicas is the number of nodes. The default is 1.
                format: int32
                maximum: 100000
                minimum: 0
                type: integer
              reserved:
                additionalProperties:
                  maxItems: 0
                  maxProperties: 0
                  minItems: 1
                  minProperties: 1
                  not: {enum: [true, false]}
                  pattern: ^([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                  x-kubernetes-preserve-unknown-fields: true
                description: Reserved is the part of the capacity that pods cannot
                  use.
                maxProperties: 64
                type: object
              rollingUpdate:
                description: RollingUpdate makes an edit replace the nodes that it
                  affects. Without it, they are updated in place.
                properties:
                  maxSurge:
                    anyOf:
                    - type: integer
                    - type: string
                    description: 'MaxSurge is how many extra nodes the fleet may have:
                      a number, or a percentage of replicas that is rounded up. The
                      default is 1.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 100000, or a percentage
                      rule: type(self) == string || self >= 0 && self <= 100000
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnavailable is how far the Ready nodes that are not being drained may fall below
                      replicas: a number, or a percentage that is rounded down. The default is 0.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 100000, or a percentage
                      rule: type(self) == string || self >= 0 && self <= 100000
                type: object
              taints:
                description: Taints are set on each node.
                items:
                  description: |-
                    The node this Taint is attached to has the "effect" on
                    any pod that does not tolerate the Taint.
                  properties:
                    effect:
                      description: |-
                        Required. The effect of the taint on pods
                        that do not tolerate the taint.
                        Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: Required. The taint key to be applied to a node.
                      type: string
                    timeAdded:
                      description: TimeAdded represents the time at which the taint
                        was added.
                      format: date-time
                      type: string
                    value:
                      description: The taint value corresponding to the taint key.
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              zones:
                description: Zones are values of the label topology.kubernetes.io/zone,
                  over which the nodes are spread evenly.
                items:
                  maxLength: 63
                  pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
            type: object
          status:
            description: Status is written by the simulator.
            properties:
              conditions:
                description: Conditions hold Accepted and Ready.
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
              drainingReplicas:
                description: DrainingReplicas is how many of them are being removed
                  or replaced.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              outdatedReplicas:
                description: OutdatedReplicas is how many of them a rolling update
                  has yet to replace.
                format: int32
                type: integer
              readyReplicas:
                description: ReadyReplicas is how many of them are Ready.
                format: int32
                type: integer
              replicas:
                description: Replicas is the number of nodes that the fleet has.
                format: int32
                type: integer
              selector:
                description: Selector is a label selector for the fleet's nodes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
