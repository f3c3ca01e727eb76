apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: example.test/web}]}
---
apiVersion: v1
kind: Secret
metadata: {name: kept}
stringData: {word: whole}
