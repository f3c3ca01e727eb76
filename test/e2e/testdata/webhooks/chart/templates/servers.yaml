{{- range list "certs" "ingress" "policy" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ . }}
spec:
  selector:
    matchLabels:
      app: {{ . }}
  template:
    metadata:
      labels:
        app: {{ . }}
    spec:
      containers:
      - {name: webhook, image: webhook.test/server, ports: [{name: https, containerPort: 10250}]}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ . }}
spec:
  selector:
    app: {{ . }}
  ports: [{name: https, port: 443, targetPort: https}]
{{- end }}
