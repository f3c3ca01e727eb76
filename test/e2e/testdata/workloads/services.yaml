apiVersion: v1
kind: Service
metadata: {name: a-classed}
spec: {type: LoadBalancer, loadBalancerClass: example.test/lb, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: b-asking}
spec: {type: LoadBalancer, loadBalancerIP: 192.0.2.7, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: c-plain}
spec: {type: LoadBalancer, ports: [{port: 80}]}
