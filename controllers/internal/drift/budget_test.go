package drift

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/portcullis-capi/portcullis/controllers/cluster/access"
	"github.com/portcullis-capi/portcullis/internal/openstack/budget"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
	"github.com/portcullis-capi/portcullis/internal/openstack/securitygroup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// hasRoom reports whether the rig's namespace could keep so many more MiB.
func (r *rig) hasRoom(mib int) bool {
	_, account := r.Budget.ForEvidence(r.ctx, r.namespace)
	defer account.Close()
	return account.Keep(make([][1 << 20]byte, mib), 0) == nil
}

func TestAListingIsChargedUntilItIsReplacedOrDropped(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Budget = budget.New(16 << 20)
		listings[access.Listeners].read = func(ctx context.Context, _ *connection.Connection, _ string) (any, error) {
			if _, err := budget.ReadAll(ctx, strings.NewReader(strings.Repeat("1", 1<<20))); err != nil { // It is charged 6 MiB.
				return nil, err
			}
			return r.listListeners(ctx)
		}
		r.reconcile("demo")
		r.Expect(r.after(10 * interval)).NotTo(ContainElement(StatusCorrection))
		r.Expect(r.hasRoom(13)).To(BeFalse())
		r.Forget(types.NamespacedName{Name: "demo"})
		r.after(interval)
		r.Expect(r.hasRoom(13)).To(BeTrue())
	})
}

func TestAClustersOwnReadingIsChargedIfItIsLarge(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Budget = budget.New(16 << 20)
		read := func(name string, rules int) error {
			w, _ := r.open(name)
			return w.ReadGroup(r.ctx, func() (*securitygroup.Group, error) {
				return &securitygroup.Group{Rules: make([]securitygroup.Rule, rules)}, nil
			})
		}
		r.Expect(read("a", 90_000)).To(Succeed())
		r.Expect(outcome.Reason(read("b", 90_000))).To(Equal("ReplyTooLarge"))
		r.Expect(read("b", 500)).To(Succeed())
		r.Forget(types.NamespacedName{Name: "a"})
		r.Expect(read("b", 90_000)).To(Succeed())
	})
}
