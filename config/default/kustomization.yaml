# The provider's components, as clusterctl installs them. ${VARIABLES} are clusterctl's to fill in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: portcullis-system
namePrefix: portcullis-

labels:
- includeSelectors: true
  pairs:
    cluster.x-k8s.io/provider: infrastructure-openstack-portcullis

resources:
- namespace.yaml
- ../crd
- ../rbac
- ../manager
- ../webhook
- ../certmanager

# `clusterctl delete` leaves a cluster-wide role or binding behind unless its name
# begins with the namespace's. With the prefix, these do.
patches:
- target: {kind: ClusterRole, name: manager-role}
  patch: '[{"op": "replace", "path": "/metadata/name", "value": "system-manager-role"}]'
- target: {kind: ClusterRoleBinding}
  patch: '[{"op": "replace", "path": "/metadata/name", "value": "system-manager-rolebinding"}]'

# kustomize does not know cert-manager's references, so they are filled in here,
# once the names have their prefix and namespace.
replacements:
- source: {kind: Issuer, fieldPath: metadata.name}
  targets:
  - select: {kind: Certificate}
    fieldPaths: [spec.issuerRef.name]
- source: {kind: Service, name: webhook-service, fieldPath: metadata.name}
  targets:
  - select: {kind: Certificate}
    fieldPaths: [spec.dnsNames.0, spec.dnsNames.1]
    options: {delimiter: ., index: 0}
- source: {kind: Service, name: webhook-service, fieldPath: metadata.namespace}
  targets:
  - select: {kind: Certificate}
    fieldPaths: [spec.dnsNames.0, spec.dnsNames.1]
    options: {delimiter: ., index: 1}
- source: {kind: Certificate, fieldPath: metadata.namespace}
  targets:
  - select: {group: admissionregistration.k8s.io}
    fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
    options: {delimiter: /, index: 0}
- source: {kind: Certificate, fieldPath: metadata.name}
  targets:
  - select: {group: admissionregistration.k8s.io}
    fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
    options: {delimiter: /, index: 1}
