package credentials

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
)

func TestWhichSecretsMove(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*world)
		moves  bool
	}{
		"a tenant's":                  {func(*world) {}, true},
		"in the provider's namespace": {func(w *world) { w.secret.Namespace = "system" }, false},
		"with no credentials":         {func(w *world) { w.secret.Data = nil }, false},
	} {
		w := newWorld()
		w.source().moved(&w.secret)
		test.change(w)
		w.source().moved(&w.secret)
		if _, moves := w.secret.Labels[clusterctlv1.ClusterctlMoveLabel]; moves != test.moves {
			t.Errorf("%s: the labels are %v", name, w.secret.Labels)
		}
	}
}

func TestADetachedSecretKeepsItsOtherLabelsAndOwners(t *testing.T) {
	g, secret := NewWithT(t), &newWorld().secret
	secret.Labels = map[string]string{"team": "a", clusterctlv1.ClusterctlMoveLabel: "true", clusterctlv1.ClusterctlMoveHierarchyLabel: ""}
	secret.OwnerReferences = []metav1.OwnerReference{{Kind: kindClusterIdentity}, {Kind: "ExternalSecret"}}
	g.Expect(detached(secret)).To(BeTrue())
	g.Expect(secret.Labels).To(Equal(map[string]string{"team": "a"}))
	g.Expect(secret.OwnerReferences).To(ConsistOf(HaveField("Kind", "ExternalSecret")))
	g.Expect(detached(secret)).To(BeFalse())
}
