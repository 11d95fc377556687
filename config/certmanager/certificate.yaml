# The words in capitals are filled in by config/default.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned-issuer
  namespace: system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: serving-cert
  namespace: system
spec:
  dnsNames:
  - SERVICE.NAMESPACE.svc
  - SERVICE.NAMESPACE.svc.cluster.local
  issuerRef:
    kind: Issuer
    name: ISSUER
  secretName: portcullis-webhook-service-cert
