apiVersion: v1
kind: Service
metadata:
  name: portcullis-gateway
  namespace: portcullis-gateway
spec:
  type: ${PORTCULLIS_GATEWAY_SERVICE_TYPE:=LoadBalancer}
  # Otherwise the gateway would hold a node's address against each cluster's list, and not the client's.
  externalTrafficPolicy: Local
  ports:
  - name: https
    port: 443
    targetPort: https
