package contract

import (
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/providers"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// balancer is a load balancer that specs share, since each takes a real cloud a while.
type balancer struct{ *loadbalancers.LoadBalancer }

// newBalancer does not wait, so that several can be built at once.
func newBalancer(options loadbalancers.CreateOpts) balancer {
	GinkgoHelper()
	options.Name = run
	lb := balancer{must(loadbalancers.Create(ctx, octavia, options).Extract())}
	DeferCleanup(lb.delete)
	return lb
}

func (lb balancer) status() (string, error) {
	current, err := loadbalancers.Get(ctx, octavia, lb.ID).Extract()
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return "DELETED", nil
	}
	if err != nil {
		return "", err
	}
	return current.ProvisioningStatus, nil
}

func (lb balancer) settle() {
	GinkgoHelper()
	Eventually(lb.status).ShouldNot(HavePrefix("PENDING_"))
	Expect(lb.status()).To(Equal("ACTIVE"))
}

func (lb balancer) delete() {
	GinkgoHelper()
	Eventually(lb.status).ShouldNot(HavePrefix("PENDING_"))
	Expect(loadbalancers.Delete(ctx, octavia, lb.ID, loadbalancers.DeleteOpts{Cascade: true}).Err).To(Or(Succeed(), beRefused(http.StatusNotFound)))
	Eventually(lb.status).Should(Equal("DELETED"))
}

func (lb balancer) createListener(cidrs ...string) listeners.CreateResult {
	return listeners.Create(ctx, octavia, listeners.CreateOpts{
		Name: run, LoadbalancerID: lb.ID, Protocol: listeners.ProtocolTCP, ProtocolPort: 6443, AllowedCIDRs: cidrs,
	})
}

func (lb balancer) newListener(cidrs ...string) *listeners.Listener {
	GinkgoHelper()
	listener := must(lb.createListener(cidrs...).Extract())
	lb.settle()
	return listener
}

func getListener(id string) *listeners.Listener {
	GinkgoHelper()
	return must(listeners.Get(ctx, octavia, id).Extract())
}

func setList(listenerID string, cidrs ...string) error {
	return listeners.Update(ctx, octavia, listenerID, listeners.UpdateOpts{AllowedCIDRs: &cidrs}).Err
}

// needStandIns skips a spec unless the cloud has the lab's stand-in providers.
func needStandIns() {
	offered := all(providers.List(octavia, nil), providers.ExtractProviders)
	if !slices.ContainsFunc(offered, func(p providers.Provider) bool { return p.Name == "no-cidrs" }) {
		Skip("the cloud lacks the lab's stand-in providers")
	}
}
