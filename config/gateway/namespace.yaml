# Whoever can read Secrets or request certificates here can pose as the gateway.
apiVersion: v1
kind: Namespace
metadata:
  name: portcullis-gateway
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Whoever can read Secrets here can act as any grant, in every cluster that has the gateway enabled.
apiVersion: v1
kind: Namespace
metadata:
  name: portcullis-gateway-routes
  labels:
    pod-security.kubernetes.io/enforce: restricted
