- name: a volume's ConfigMap
  steps:
  - pod:
      volumes: [{name: data, configMap: {name: settings}}]
      containers: [{name: app, volumeMounts: [{name: data, mountPath: /data}]}]
    shows: [FailedMount]
  - {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}, shows: [phase=Running]}
- name: a variable's Secret and key
  steps:
  - pod: {containers: [{name: app, env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token}}}]}]}
    shows: ['secret "login" not found']
  - {create: {apiVersion: v1, kind: Secret, metadata: {name: login}}, shows: ["couldn't find key token"]}
