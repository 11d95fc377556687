package ownership

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var region = Location{ProjectID: "p", Region: "r"}

// provisioned returns a cluster that has its record both in status and in annotations.
func provisioned() *infrav1.OpenStackCluster {
	c := &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{infrav1.OwnerIDAnnotation: "id"}}}
	c.Status.OwnerID, c.Status.Identity = "id", &infrav1.IdentityStatus{ProjectID: "p", Region: "r"}
	c.Status.Initialization = &infrav1.InitializationStatus{Provisioned: new(true)}
	OfCluster(c).annotateProvisioned()
	return c
}

func move(c *infrav1.OpenStackCluster) { c.Status = infrav1.OpenStackClusterStatus{} }

func TestTheRecordSurvivesAMoveAndAReplaceButNotACopy(t *testing.T) {
	for name, test := range map[string]struct {
		edit     func(*infrav1.OpenStackCluster)
		same     bool
		location Location
	}{
		"a move":            {move, true, region},
		"a replace":         {func(c *infrav1.OpenStackCluster) { c.Annotations = nil }, true, region},
		"an edit of the ID": {func(c *infrav1.OpenStackCluster) { c.Annotations[infrav1.OwnerIDAnnotation] = "other" }, true, region},
		"a copy":            {func(c *infrav1.OpenStackCluster) { move(c); c.Name = "b" }, false, Location{}},
	} {
		g, c := NewWithT(t), provisioned()
		test.edit(c)
		sameMark := OfCluster(c).Mark() == OfCluster(provisioned()).Mark()
		g.Expect(sameMark).To(Equal(test.same), name)
		g.Expect(OfCluster(c).EverProvisioned()).To(Equal(test.same), name)
		g.Expect(OfCluster(c).Location()).To(Equal(test.location), name)
	}
}
