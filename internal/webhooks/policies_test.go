package webhooks

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// policyReader is an API server with these policies, whose reads can fail.
type policyReader struct {
	policies              []infrav1alpha1.OpenStackAccessPolicy
	listErr, namespaceErr error
}

func (r policyReader) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*infrav1alpha1.OpenStackAccessPolicyList).Items = r.policies
	return r.listErr
}

func (r policyReader) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return r.namespaceErr
}

func TestPoliciesThatCannotBeReadStopAnAdditionButNoRemoval(t *testing.T) {
	listOf := func(cidrs ...string) *infrav1alpha1.OpenStackAllowList {
		list := &infrav1alpha1.OpenStackAllowList{Spec: infrav1alpha1.OpenStackAllowListSpec{ClusterName: "demo"}}
		for _, cidr := range cidrs {
			list.Spec.Entries = append(list.Spec.Entries, infrav1alpha1.AllowListEntry{DescribedRange: infrav1alpha1.DescribedRange{CIDR: cidr}})
		}
		return list
	}
	one, two, down := listOf("192.0.2.7"), listOf("192.0.2.7", "192.0.2.8"), errors.New("no leader")
	for name, reader := range map[string]policyReader{
		"the policies":  {listErr: down},
		"the namespace": {policies: make([]infrav1alpha1.OpenStackAccessPolicy, 1), namespaceErr: down},
	} {
		t.Run(name, func(t *testing.T) {
			g, hook := NewWithT(t), allowListWebhook{policies: policies{live: reader}}
			unreadable := MatchError(And(ContainSubstring("cannot be read"), ContainSubstring("no leader")))
			g.Expect(hook.ValidateCreate(t.Context(), one)).Error().To(unreadable)
			g.Expect(hook.ValidateUpdate(t.Context(), one, two)).Error().To(unreadable)
			g.Expect(hook.ValidateUpdate(t.Context(), two, one)).To(BeEmpty())
		})
	}
}
