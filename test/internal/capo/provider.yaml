# What clusterctl leaves of an installed CAPO, but for its CRDs. Install adds clusterctl's labels.
apiVersion: v1
kind: Namespace
metadata: {name: capo-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: capo-manager, namespace: capo-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: capo-manager-role}
rules:
- {apiGroups: [infrastructure.cluster.x-k8s.io], resources: ["*"], verbs: ["*"]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters, machines], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: capo-manager-rolebinding}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capo-manager-role}
subjects: [{kind: ServiceAccount, name: capo-manager, namespace: capo-system}]
---
apiVersion: v1
kind: Service
metadata: {name: capo-webhook-service, namespace: capo-system}
spec:
  selector: {cluster.x-k8s.io/provider: infrastructure-openstack}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capo-controller-manager, namespace: capo-system}
spec:
  replicas: 1
  selector:
    matchLabels: {cluster.x-k8s.io/provider: infrastructure-openstack}
  template:
    metadata:
      labels: {cluster.x-k8s.io/provider: infrastructure-openstack}
    spec:
      serviceAccountName: capo-manager
      containers: [{name: manager, image: "example.com/capo-stand-in:{{.Release}}"}]
{{- range $kind, $verb := .Webhooks}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{$kind}}WebhookConfiguration
metadata: {name: capo-{{$verb}}-webhook-configuration}
webhooks:
- name: {{$verb}}.openstack.infrastructure.cluster.x-k8s.io
  admissionReviewVersions: [v1]
  clientConfig: {url: "{{$.URL}}/{{$verb}}", caBundle: "{{$.CABundle}}"}
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  timeoutSeconds: 30
  rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    apiVersions: [v1beta1, v1alpha1]
    operations: [CREATE, UPDATE]
    resources: [openstackclusters, openstackclustertemplates, openstackmachines, openstackmachinetemplates, openstackservers]
{{- end}}
---
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Provider
metadata:
  name: infrastructure-openstack
  namespace: capo-system
  labels: {clusterctl.cluster.x-k8s.io/core: inventory}
providerName: openstack
type: InfrastructureProvider
version: {{.Release}}
