apiVersion: v1
kind: Service
metadata:
  name: kwok-controller
  namespace: kube-system
spec:
  selector:
    app: kwok-controller
  ports:
  - name: http
    port: 10247
    targetPort: http
