package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestStatusTellsOfCredentialsThatFailOrSoonWill(t *testing.T) {
	const login, expiring = infrav1.OpenStackAuthenticationSucceededCondition, infrav1.CredentialsExpiringCondition
	silent := Not(ContainSubstring("cannot be changed"))
	for name, test := range map[string]struct {
		condition  string
		status     metav1.ConditionStatus
		generation int64
		want       OmegaMatcher
	}{
		"good":            {login, metav1.ConditionTrue, 2, silent},
		"refused":         {login, metav1.ConditionFalse, 2, ContainSubstring("Until team/demo can log in, its list cannot be changed (Cause): the fix")},
		"replaced since":  {login, metav1.ConditionFalse, 1, silent},
		"expire soon":     {expiring, metav1.ConditionTrue, 2, ContainSubstring("expire soon, after which its list cannot be changed: the fix")},
		"another's fault": {infrav1.NetworkReadyCondition, metav1.ConditionFalse, 2, silent},
	} {
		t.Run(name, func(t *testing.T) {
			c := enforcedCluster()
			c.infra.Status.Conditions = append(c.infra.Status.Conditions,
				metav1.Condition{Type: test.condition, Status: test.status, ObservedGeneration: test.generation, Reason: "Cause", Message: "the fix"})
			var one, fleet strings.Builder
			statusOf(c).describe(&one)
			fleetStatus{Items: []clusterStatus{statusOf(c)}}.describe(&fleet)
			NewWithT(t).Expect([]string{one.String(), fleet.String()}).To(HaveEach(test.want))
		})
	}
}
