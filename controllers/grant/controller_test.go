package grant

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// served returns the scope of a cluster that has one grant.
func served() *scope {
	s := &scope{Reconciler: &Reconciler{Events: base.Events{Recorder: &events.FakeRecorder{}}}, now: time.Now(), cluster: &clusterv1.Cluster{}, object: &infrav1.OpenStackCluster{}}
	s.cluster.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackCluster", Name: "demo"}
	s.grants = []*infrav1alpha1.ClusterAccessGrant{{ObjectMeta: metav1.ObjectMeta{Name: "ops", Finalizers: []string{infrav1alpha1.GrantFinalizer}}}}
	return s
}

func TestCheckWorkload(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*scope)
		want string
	}{
		"a cluster of ours":          {func(*scope) {}, clusterv1.ReadyReason},
		"no Cluster":                 {func(s *scope) { s.cluster, s.object = nil, nil }, infrav1.WaitingForClusterReason},
		"no OpenStackCluster":        {func(s *scope) { s.object = nil }, infrav1.WaitingForClusterReason},
		"a deleted Cluster":          {func(s *scope) { s.cluster.DeletionTimestamp = new(metav1.Now()) }, infrav1.ClusterDeletingReason},
		"a deleted OpenStackCluster": {func(s *scope) { s.object.DeletionTimestamp = new(metav1.Now()) }, infrav1.ClusterDeletingReason},
		"another provider":           {func(s *scope) { s.cluster.Spec.InfrastructureRef.Kind, s.object = "DockerCluster", nil }, infrav1.UnsupportedClusterReason},
		"externally managed":         {func(s *scope) { s.object.Annotations = map[string]string{clusterv1.ManagedByAnnotation: ""} }, infrav1.UnsupportedClusterReason},
	} {
		s := served()
		test.edit(s)
		NewWithT(t).Expect(base.Condition("", s.checkWorkload(t.Context())).Reason).To(Equal(test.want), name)
	}
}

func TestGrantsFollowTheirClustersWatchLabel(t *testing.T) {
	g, s, ours := NewWithT(t), served(), map[string]string{clusterv1.WatchLabel: "ours"}
	s.Filter = "ours"
	g.Expect(s.filteredOut()).To(BeTrue())
	s.object.Labels = ours
	g.Expect(s.filteredOut()).To(BeFalse())

	s.cluster, s.object = nil, nil
	s.grants = append(s.grants, &infrav1alpha1.ClusterAccessGrant{ObjectMeta: metav1.ObjectMeta{Name: "new", Labels: ours}}, &infrav1alpha1.ClusterAccessGrant{})
	g.Expect(s.filteredOut()).To(BeFalse())
	g.Expect(s.grants).To(HaveExactElements(HaveField("Name", "ops"), HaveField("Name", "new")))
}

func TestWhatIsDueNext(t *testing.T) {
	blocked := outcome.Block("Refused", "refused")
	for name, test := range map[string]struct {
		failure, fault     error
		token, grant, want time.Duration
	}{
		"nothing":                  {},
		"the token's renewal":      {token: 30 * time.Minute, want: 26 * time.Minute},
		"an expiry before that":    {token: 30 * time.Minute, grant: time.Minute, want: time.Minute},
		"an expiry in the past":    {grant: -time.Minute},
		"a failure":                {failure: blocked, token: 30 * time.Minute, want: outcome.Delay(blocked, 0)},
		"one grant's fault":        {fault: blocked, want: outcome.Delay(blocked, 0)},
		"a wait that a watch ends": {fault: outcome.Wait("Missing", "missing")},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := served()
			if s.faults = map[string]error{"ops": test.fault}; test.token != 0 {
				s.stored.Token, s.stored.RenewAt, s.stored.ExpiresAt = "token", s.now.Add(test.token), s.now.Add(test.token)
			}
			if test.grant != 0 {
				s.grants[0].Spec.ExpiresAt = &metav1.Time{Time: s.now.Add(test.grant)}
			}
			NewWithT(t).Expect(s.next(t.Context(), test.failure)).To(Equal(test.want), name)
		})
	}
}

func TestAGrantsCondition(t *testing.T) {
	paused := outcome.Wait(clusterv1.PausedReason, "paused")
	for name, test := range map[string]struct {
		notServed, failure, fault error
		annotation                string
		expiry                    *metav1.Time
		want                      string
	}{
		"in force":                {want: "True Ready"},
		"its own fault":           {fault: outcome.Block("Missing", "missing"), want: "False Missing"},
		"the cluster's failure":   {failure: errors.New("503"), fault: outcome.Block("Missing", "missing"), want: "False TransientError"},
		"a pause":                 {notServed: paused, failure: errors.New("503"), want: "Unknown Paused"},
		"an expiry while paused":  {notServed: paused, expiry: new(metav1.Unix(1, 0)), want: "False Expired"},
		"a copy of a deleted one": {annotation: infrav1alpha1.GrantRevokedAnnotation, want: "False Revoked"},
	} {
		g, s, scheme := NewWithT(t), served(), runtime.NewScheme()
		g.Expect(infrav1alpha1.AddToScheme(scheme)).To(Succeed())
		object := s.grants[0]
		object.Annotations, object.Spec.ExpiresAt, s.faults = map[string]string{test.annotation: ""}, test.expiry, map[string]error{"ops": test.fault}
		s.Client = fake.NewClientBuilder().WithScheme(scheme).WithObjects(object).WithStatusSubresource(object).Build()
		g.Expect(s.reportGrants(t.Context(), test.notServed, test.failure)).To(Succeed(), name)
		g.Expect(s.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)).To(Succeed(), name)
		ready := conditions.Get(object, clusterv1.ReadyCondition)
		g.Expect(string(ready.Status)+" "+ready.Reason).To(Equal(test.want), name)
	}
}
