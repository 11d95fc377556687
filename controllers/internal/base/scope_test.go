package base

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestAWarningOfExpiryIsNoSignOfIllHealth(t *testing.T) {
	for condition, want := range map[string]bool{infrav1.CredentialsExpiringCondition: true, infrav1.NetworkReadyCondition: false} {
		object := &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
		object.SetConditions([]metav1.Condition{{Type: condition, Status: metav1.ConditionTrue, ObservedGeneration: 1}})
		if got := healthy(object); got != want {
			t.Errorf("with %s about an earlier spec, healthy is %t", condition, got)
		}
	}
}
