package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func leaseRenewedAt(at time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{infrav1.JudgedByAnnotation: "manager"}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("manager"), LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: at}},
	}
}

// apiServer serves a cluster and a copy of it, and has a clock of its own. The Lease is forbidden if lease returns nil.
func apiServer(c *cluster, clock time.Time, lease func() *coordinationv1.Lease) http.HandlerFunc {
	c.infra.TypeMeta = metav1.TypeMeta{APIVersion: infrav1.GroupVersion.String(), Kind: "OpenStackCluster"}
	c.infra.Status.APIAccess.Entries = c.infra.Status.APIAccess.Entries[:1]
	c.owner.TypeMeta = metav1.TypeMeta{APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind}
	c.owner.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackCluster", Name: "demo"}
	other := c.infra.DeepCopy()
	other.Name = "other"
	listOf := func(items ...any) any { return map[string]any{"apiVersion": "v1", "kind": "List", "items": items} }
	objects := map[string]any{
		"openstackallowlists": listOf(), "clusters": listOf(c.owner), "openstackclusters": listOf(c.infra, other),
		"clusters/demo": c.owner, "openstackclusters/demo": c.infra,
	}

	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Date", clock.UTC().Format(http.TimeFormat))
		object, found := objects[strings.TrimPrefix(strings.SplitN(r.URL.Path, "/", 5)[4], "namespaces/team/")]
		if path.Dir(r.URL.Path) == "/apis/coordination.k8s.io/v1/namespaces/system/leases" {
			held := lease()
			if held == nil {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			object, found = held, true
		}
		if !found {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		_ = json.NewEncoder(w).Encode(object) // The plug-in reports a reply that is cut short.
	}
}

// runAgainst runs the plug-in against two enforced clusters. The Lease is what lease returns for each read, counted from 1.
func runAgainst(t *testing.T, clock time.Time, lease func(read int32) *coordinationv1.Lease, line string) (code int, output string, reads int32) {
	t.Helper()
	var count atomic.Int32
	code, output = runWith(t, apiServer(enforcedCluster(), clock, func() *coordinationv1.Lease { return lease(count.Add(1)) }), line)
	return code, output, count.Load()
}

func runWith(t *testing.T, handler http.HandlerFunc, line string) (code int, output string) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()

	kubeconfig := filepath.Join(t.TempDir(), "empty")
	NewWithT(t).Expect(os.WriteFile(kubeconfig, nil, 0o600)).To(Succeed())
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	code = Run(t.Context(), "dev", append([]string{program, "--kubeconfig", kubeconfig, "--server", server.URL, "-n", "team"}, strings.Fields(line)...), streams)
	return code, stdout.String() + stderr.String()
}

func TestTheLeaseIsReadOnceAndJudgedByTheServersClock(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, 0, time.Hour} {
		g, clock := NewWithT(t), time.Now().Add(skew)
		code, output, reads := runAgainst(t, clock, func(int32) *coordinationv1.Lease { return leaseRenewedAt(clock) }, "status -A")
		g.Expect(code).To(BeZero(), output)
		g.Expect(reads).To(BeEquivalentTo(1))

		code, output, _ = runAgainst(t, clock, func(int32) *coordinationv1.Lease { return leaseRenewedAt(clock.Add(-time.Minute)) }, "status -A")
		g.Expect(code).To(BeEquivalentTo(exitUnconfirmed), output)
		g.Expect(output).To(MatchRegexp(`demo +Unknown +ManagerDown.*\n.*other +Unknown +ManagerDown`))
		g.Expect(strings.Count(output, nextSteps[reasonManagerDown])).To(Equal(1))
	}
}

func TestAWaitRidesOutAChangeOfLeader(t *testing.T) {
	g := NewWithT(t)
	code, output, _ := runAgainst(t, noon, func(read int32) *coordinationv1.Lease {
		lease := leaseRenewedAt(noon)
		switch {
		case read <= 2:
			lease.Spec.HolderIdentity = new("")
		case read == 3:
			lease.Annotations[infrav1.JudgedByAnnotation] = "the last leader"
		}
		return lease
	}, "revoke demo 192.0.2.8")
	g.Expect(output).To(And(ContainSubstring("Waiting: ManagerDown"), ContainSubstring("Waiting: ManagerStarting"), ContainSubstring("is in force on port 6443")))
	g.Expect(code).To(BeZero())
}

func TestAWaitEndsUnconfirmedIfTheLeaseIsForbidden(t *testing.T) {
	g := NewWithT(t)
	code, output, _ := runAgainst(t, noon, func(int32) *coordinationv1.Lease { return nil }, "revoke demo 192.0.2.8 --timeout=1m")
	g.Expect(output).To(And(ContainSubstring("(LeaseUnreadable)"), ContainSubstring("portcullis-lease-reader"), Not(ContainSubstring("Stopped waiting"))))
	g.Expect(code).To(BeEquivalentTo(exitUnconfirmed))
}

func TestALeaseDoesNotVouchForAStatusThatWasReadBeforeIt(t *testing.T) {
	for _, line := range []string{"status", "status demo"} {
		g, c := NewWithT(t), enforcedCluster()
		server := apiServer(c, noon, func() *coordinationv1.Lease {
			c.condition().Status = metav1.ConditionFalse
			return leaseRenewedAt(noon)
		})
		var mutex sync.Mutex
		code, output := runWith(t, func(w http.ResponseWriter, r *http.Request) {
			mutex.Lock()
			defer mutex.Unlock()
			server(w, r)
		}, line)
		g.Expect(code).To(BeEquivalentTo(exitUnconfirmed), output)
	}
}
