apiVersion: certs.test/v1
kind: Issuer
metadata: {name: later}
