apiVersion: v1
kind: Service
metadata: {name: db, namespace: shop}
spec: {type: LoadBalancer, selector: {app: db}, ports: [{port: 80}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: counts, namespace: shop}
spec: {hard: {services: "5"}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db, namespace: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
---
{apiVersion: example.test/v1, kind: Widget, metadata: {name: first, namespace: shop}}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: token, namespace: default, annotations: {kubernetes.io/service-account.name: default}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once, namespace: shop}
spec:
  completions: 3
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old, namespace: shop}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: old}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 80
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: shop}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: forbidden, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: forbidden}}
  template:
    metadata: {labels: {app: forbidden}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/forbidden}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unschedulable, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: unschedulable}}
  template:
    metadata: {labels: {app: unschedulable}}
    spec:
      nodeSelector: {pool: none}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: interrupted, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: interrupted}}
  template:
    metadata: {labels: {app: interrupted}}
    spec:
      nodeSelector: {pool: dark}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: collected, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: collected}}
  template:
    metadata: {labels: {app: collected}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passing, namespace: temporary}
spec:
  replicas: 2
  selector: {matchLabels: {app: passing}}
  template:
    metadata: {labels: {app: passing}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart, namespace: shop}
spec:
  replicas: 4 # The last has no node.
  selector: {matchLabels: {app: apart}}
  template:
    metadata: {labels: {app: apart}}
    spec:
      nodeSelector: {pool: main}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart}}}]
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: spread, namespace: shop}
spec:
  replicas: 5 # With too few domains, each node takes one.
  selector: {matchLabels: {app: spread}}
  template:
    metadata: {labels: {app: spread}}
    spec:
      nodeSelector: {pool: main}
      topologySpreadConstraints:
        - {maxSkew: 1, minDomains: 4, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: spread}}}
      containers: [{name: app, image: example.test/app}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: claims, namespace: temporary}
spec:
  replicas: 2
  selector: {matchLabels: {app: claims}}
  template:
    metadata: {labels: {app: claims}}
    spec:
      nodeSelector: {pool: main}
      containers: [{name: app, image: example.test/app, volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
# A namespace's kinds are deleted in random order, so the garbage collector may or may not
# delete the revision of "claims". This one it always deletes.
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: ownerless
  namespace: shop
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: gone, uid: 00000000-0000-4000-8000-000000000000}]
revision: 1
data: {}
