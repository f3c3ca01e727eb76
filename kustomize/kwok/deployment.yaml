apiVersion: apps/v1
kind: Deployment
metadata:
  name: kwok-controller
  namespace: kube-system
spec:
  replicas: 1
  # Two replicas that do not share the nodes would give an address twice.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: kwok-controller
  template:
    metadata:
      labels:
        app: kwok-controller
    spec:
      serviceAccountName: kwok-controller
      # On a simulated node the pod would look Ready and run nothing.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: kubernetes.io/os, operator: In, values: [linux]}
              - {key: type, operator: NotIn, values: [kwok]}
              - {key: kwokctl.dev/fleet, operator: DoesNotExist}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: kwok-controller
        image: ghcr.io/kwokctl/kwokctl/kwok:latest
        args:
        - --config=/etc/kwok/kwok.yaml
        - --node-ip=$(POD_IP)
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        ports:
        - name: http
          containerPort: 10247
        startupProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 60
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /livez, port: http}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        # No limit: memory grows with the cluster's pods, and a kill would take every simulated node down.
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: config
          mountPath: /etc/kwok
          readOnly: true
      volumes:
      - name: config
        configMap:
          name: kwok
