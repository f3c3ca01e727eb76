# The scenarios of TestBothClocksGiveTheSameOutcome. All but "outage" stay on the one node that does not fail.
apiVersion: batch/v1
kind: CronJob
metadata: {name: cron, labels: {scenario: cron}}
spec:
  schedule: "* * * * *"
  jobTemplate:
    metadata: {labels: {scenario: cron}}
    spec:
      template:
        metadata:
          labels: {scenario: cron}
          annotations: {kwokctl.dev/run-time: 8s}
        spec:
          nodeSelector: {kubernetes.io/hostname: node-000000}
          restartPolicy: Never
          containers: [{name: app, image: example.test/app}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: backoff, labels: {scenario: backoff}}
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {scenario: backoff}
      annotations: {kwokctl.dev/run-time: 5s, kwokctl.dev/exit-code: "1"}
    spec:
      nodeSelector: {kubernetes.io/hostname: node-000000}
      restartPolicy: Never
      containers: [{name: app, image: example.test/app}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: deadline, labels: {scenario: deadline}}
spec:
  activeDeadlineSeconds: 25
  template:
    metadata:
      labels: {scenario: deadline}
      annotations: {kwokctl.dev/run-time: 1h}
    spec:
      nodeSelector: {kubernetes.io/hostname: node-000000}
      restartPolicy: Never
      containers: [{name: app, image: example.test/app}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: ttl, labels: {scenario: ttl}}
spec:
  ttlSecondsAfterFinished: 20
  template:
    metadata:
      labels: {scenario: ttl}
      annotations: {kwokctl.dev/run-time: 10s}
    spec:
      nodeSelector: {kubernetes.io/hostname: node-000000}
      restartPolicy: Never
      containers: [{name: app, image: example.test/app}]
---
apiVersion: v1
kind: Pod
metadata:
  name: crashloop
  labels: {scenario: crashloop}
  annotations: {kwokctl.dev/run-time: 5s, kwokctl.dev/exit-code: "1"}
spec:
  nodeSelector: {kubernetes.io/hostname: node-000000}
  containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: outage, labels: {scenario: outage}}
spec:
  replicas: 1
  selector: {matchLabels: {scenario: outage}}
  template:
    metadata:
      labels: {scenario: outage}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [node-000000]}]}]
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 12}]
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hpa, labels: {scenario: hpa}}
spec:
  replicas: 3
  selector: {matchLabels: {scenario: hpa}}
  template:
    metadata:
      labels: {scenario: hpa}
    spec:
      nodeSelector: {kubernetes.io/hostname: node-000000}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: hpa}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hpa}
  maxReplicas: 3
  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]
  behavior: {scaleDown: {stabilizationWindowSeconds: 50}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: progress, labels: {scenario: progress}}
spec:
  progressDeadlineSeconds: 30
  selector: {matchLabels: {scenario: progress}}
  template:
    metadata:
      labels: {scenario: progress}
      annotations: {kwokctl.dev/never-ready: "true"}
    spec:
      nodeSelector: {kubernetes.io/hostname: node-000000}
      containers: [{name: app, image: example.test/app}]
