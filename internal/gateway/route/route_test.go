package route

import (
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/portcullis-capi/portcullis/internal/access/grant"
)

// A gateway reads what a manager of another release has written.
func TestTheStoredForm(t *testing.T) {
	g := NewWithT(t)
	r := &Route{
		Namespace: "shop", Cluster: "prod", Infrastructure: "prod-x7", InfrastructureUID: "1",
		Target: netip.MustParseAddrPort("192.0.2.1:6443"), ServerName: "api.test", CA: []byte("ca"),
		Token: "token", ExpiresAt: time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC),
		Grants: []Grant{{Name: "deployers", UID: "2", Bindings: []grant.Binding{{ClusterRole: "view"}, {ClusterRole: "edit", Namespace: "a"}}}},
	}
	secret, err := r.Secret(DefaultNamespace)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(secret.Name).To(Equal("route-8ad5775a7616cc08fb037e13c8394168"))
	g.Expect(secret.Labels).To(HaveKey("portcullis.infrastructure.cluster.x-k8s.io/route"))
	g.Expect(secret.Data["route.v1.json"]).To(MatchJSON(`{
		"namespace": "shop", "cluster": "prod", "infrastructure": "prod-x7", "infrastructureUID": "1",
		"target": "192.0.2.1:6443", "serverName": "api.test", "ca": "Y2E=", "token": "token", "expiresAt": "2027-01-31T00:00:00Z",
		"grants": [{"name": "deployers", "uid": "2", "bindings": [{"clusterRole": "view"}, {"clusterRole": "edit", "namespace": "a"}]}]
	}`))
	g.Expect(FromSecret(secret)).To(Equal(r))
}

func TestASecretHoldsOnlyTheRouteThatItIsNamedFor(t *testing.T) {
	g := NewWithT(t)
	secret, err := (&Route{Namespace: "a-b", Cluster: "c", Token: "hunter2"}).Secret(DefaultNamespace)
	g.Expect(err).NotTo(HaveOccurred())
	whole := secret.Data[key]
	secret.Data[key] = whole[:len(whole)-1]
	g.Expect(FromSecret(secret)).Error().To(MatchError(Not(ContainSubstring("hunter2"))))

	secret.Data[key], secret.Name = whole, SecretName(types.NamespacedName{Namespace: "a", Name: "b-c"})
	g.Expect(FromSecret(secret)).Error().To(HaveOccurred())
}
