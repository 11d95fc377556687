package enforcer

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestWithheldByTopology(t *testing.T) {
	for name, test := range map[string]struct {
		class, reason      string
		deleting, withheld bool
	}{
		"no class":                     {deleting: true},
		"a reconciled topology":        {class: "c", reason: clusterv1.ClusterTopologyReconcileSucceededReason},
		"an upgrade":                   {class: "c", reason: clusterv1.ClusterTopologyReconciledClusterUpgradingReason},
		"a failure":                    {class: "c", reason: clusterv1.ClusterTopologyReconciledFailedReason, withheld: true},
		"a class that is not yet read": {class: "c", reason: clusterv1.ClusterTopologyReconciledClusterClassNotReconciledReason, withheld: true},
		"a deletion":                   {class: "c", reason: clusterv1.ClusterTopologyReconcileSucceededReason, deleting: true, withheld: true},
	} {
		cluster := &clusterv1.Cluster{}
		cluster.Spec.Topology.ClassRef.Name = test.class
		cluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.ClusterTopologyReconciledCondition, Reason: test.reason}}
		if test.deleting {
			cluster.DeletionTimestamp = new(metav1.Now())
		}
		if err := WithheldByTopology(cluster); (err != nil) != test.withheld {
			t.Errorf("with %s: %v", name, err)
		}
	}
}
