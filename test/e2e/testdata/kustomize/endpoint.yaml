# An aggregated API needs a ready endpoint. Its address is synthetic, and never dialled.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: stub
  namespace: kube-system
  labels: {kubernetes.io/service-name: kwok-controller}
addressType: IPv4
endpoints: [{addresses: [198.51.100.9], conditions: {ready: true}}]
ports: [{name: http, port: 10247}]
