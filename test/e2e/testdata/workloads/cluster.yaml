kind: NodeFleet
metadata: {name: pool}
spec: {replicas: 2, zones: [a, b]}
