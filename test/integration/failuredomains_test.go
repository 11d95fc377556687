package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var _ = Describe("Failure domains", func() {
	It("reach Cluster API, and follow a change of the control plane's zones", func() {
		f := newFixture().withoutLoadBalancer().build()
		forControlPlane := func() map[string]bool {
			zones := map[string]bool{}
			for _, domain := range f.owningCluster().Status.FailureDomains {
				zones[domain.Name] = *domain.ControlPlane
			}
			return zones
		}
		Eventually(forControlPlane).Should(Equal(map[string]bool{"az1": true, "az2": true, "az3": true}))

		f.edit(func(o *infrav1.OpenStackCluster) { o.Spec.ControlPlaneAvailabilityZones = []string{"az2", "az9"} })
		Expect(f.await(infrav1.FailureDomainsReadyCondition, metav1.ConditionFalse, "NoMatch").Message).To(MatchRegexp(`\[1\].*"az9".*az1, az2, az3`))
		Expect(f.condition(ready).Status).To(Equal(metav1.ConditionTrue))
		Eventually(forControlPlane).Should(Equal(map[string]bool{"az1": false, "az2": true, "az3": false}))

		f.edit(func(o *infrav1.OpenStackCluster) {
			o.Spec.ControlPlaneAvailabilityZones, o.Spec.ControlPlaneOmitAvailabilityZone = nil, new(true)
		})
		f.await(infrav1.FailureDomainsReadyCondition, metav1.ConditionTrue, "")
		Eventually(forControlPlane).Should(Equal(map[string]bool{"az1": false, "az2": false, "az3": false}))
	})
})
