package cluster

import (
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestWhoseVerdictAFilteredOutClusterHas(t *testing.T) {
	for name, test := range map[string]struct {
		lease, stored, label string
		remembered, ours     bool
	}{
		"our lease":                        {lease: "a", stored: "a", label: clusterv1.WatchLabel, ours: true},
		"another's lease":                  {lease: "a", stored: "b", remembered: true},
		"no lease stored, and no label":    {lease: "a", ours: true},
		"no lease stored, but a label":     {lease: "a", label: clusterv1.WatchLabel, remembered: true},
		"no election, and remembered":      {remembered: true, ours: true},
		"no election, and forgotten":       {},
		"no election, but another's lease": {stored: "b", remembered: true},
	} {
		object := restricted()
		object.Labels, object.Status.APIAccess = map[string]string{test.label: "other"}, &infrav1.APIAccessStatus{ManagerLease: test.stored}
		NewWithT(t).Expect(judgedUnder(test.lease, object, test.remembered)).To(Equal(test.ours), name)
	}
}
