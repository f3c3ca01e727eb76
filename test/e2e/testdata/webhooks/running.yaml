# A patch that makes the operator's Deployment run the test binary.
spec:
  strategy: {$retainKeys: [type], type: Recreate}
  template:
    spec:
      containers:
      - name: manager
        image: operator.test/running
        env: [{name: KWOKCTL_TEST_OPERATOR_NAME, value: pod}]
        readinessProbe: {tcpSocket: {port: https}, periodSeconds: 1}
        volumeMounts: [{name: certs, mountPath: /certs}]
      volumes: [{name: certs, secret: {secretName: certs}}]
