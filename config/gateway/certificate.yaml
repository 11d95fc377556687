# By default an authority of the gateway's own signs its certificate. Clients keep
# that authority in their kubeconfigs, so it lasts, and is renewed with the same key.
# Its issuer is namespaced, so nobody can ask it for a certificate from another namespace.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned
  namespace: portcullis-gateway
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: portcullis-gateway-ca
  namespace: portcullis-gateway
spec:
  isCA: true
  commonName: portcullis-gateway-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: selfsigned
  secretName: portcullis-gateway-ca
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: portcullis-gateway-ca
  namespace: portcullis-gateway
spec:
  ca:
    secretName: portcullis-gateway-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: portcullis-gateway
  namespace: portcullis-gateway
spec:
  dnsNames:
  - ${PORTCULLIS_GATEWAY_HOST}
  ipAddresses: ${PORTCULLIS_GATEWAY_IP_ADDRESSES:=[]}
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    kind: ${PORTCULLIS_GATEWAY_ISSUER_KIND:=Issuer}
    name: ${PORTCULLIS_GATEWAY_ISSUER_NAME:=portcullis-gateway-ca}
  secretName: portcullis-gateway-tls
