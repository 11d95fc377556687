package e2e

import (
	"encoding/base64"
	"fmt"
)

// audience is the one that the clouds of these specs ask for.
const audience = "keystone.example"

// identityProvider is lent to the namespaces with a label "team".
type identityProvider struct {
	name, team            string
	authURL, id, audience string
	caCert                []byte
}

func (p identityProvider) manifest() string {
	return fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: OpenStackIdentityProvider
metadata: {name: %s}
spec:
  authURL: %s
  caBundle: %s
  identityProvider: %s
  audience: %s
  namespaceSelector: {matchLabels: {team: %s}}
`, p.name, p.authURL, base64.StdEncoding.EncodeToString(p.caCert), p.id, p.audience, p.team)
}

// workloadIdentity takes "projectID: ..." or "trustID: ..." for its scope.
func workloadIdentity(name, provider, account, scope string) string {
	return fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: OpenStackWorkloadIdentity
metadata: {name: %s}
spec:
  providerRef: {name: %s}
  serviceAccountName: %s
  %s
`, name, provider, account, scope)
}

// serviceAccount is one whose tokens the manager may create.
func serviceAccount(name string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[1]s-tokens}
rules: [{apiGroups: [""], resources: [serviceaccounts/token], verbs: [create], resourceNames: [%[1]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s-tokens}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s-tokens}
subjects: [{kind: ServiceAccount, name: portcullis-manager, namespace: portcullis-system}]
`, name)
}

func subjectOf(namespace, account string) string {
	return "system:serviceaccount:" + namespace + ":" + account
}

// clusterIdentity lends the Secret of the same name to the namespaces with a label "team".
func clusterIdentity(name, secretNamespace, team string) string {
	return fmt.Sprintf(`
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: OpenStackClusterIdentity
metadata: {name: %[1]s}
spec:
  secretRef: {name: %[1]s, namespace: %[2]s}
  namespaceSelector: {matchLabels: {team: %[3]s}}
`, name, secretNamespace, team)
}
