apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: liked, labels: {disk: ssd}}, status: {allocatable: &room {cpu: "8", memory: 8Gi, pods: "10"}}}
- {apiVersion: v1, kind: Node, metadata: {name: plain}, status: {allocatable: *room}}
- {apiVersion: v1, kind: Node, metadata: {name: vetoed}, status: {allocatable: *room}}
- {apiVersion: v1, kind: Node, metadata: {name: cordoned}, spec: {unschedulable: true}, status: {allocatable: *room}}
- {apiVersion: v1, kind: Node, metadata: {name: small}, status: {allocatable: {cpu: "1", memory: 8Gi, pods: "10"}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: huge, namespace: default}
  spec:
    containers: [{name: app, image: example.test/app, resources: {requests: {cpu: "100"}}}]
