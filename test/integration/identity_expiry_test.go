package integration

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var _ = Describe("Credentials that end", func() {
	It("warn once, 14 days before, with no cloud request, until they are replaced", func() {
		const expiring, notice = infrav1.CredentialsExpiringCondition, 14 * 24 * time.Hour
		f := newFixture().withoutLoadBalancer().build()
		stillReady := f.keepReady()
		due := time.Now().Add(4 * time.Second).Truncate(time.Second)
		f.setCloudsYAML(f.User().AddApplicationCredential(due.Add(notice)))
		Eventually(f.status).Should(HaveField("Identity.ExpiresAt", HaveValue(HaveField("Time", BeTemporally("==", due.Add(notice))))))

		f.ResetRequests()
		condition := f.await(expiring, metav1.ConditionTrue, "ExpiresSoon")
		Expect(condition.LastTransitionTime.Time).To(BeTemporally(">=", due))
		Expect(condition.Message).To(ContainSubstring(due.Add(notice).UTC().Format(time.RFC3339)))
		Expect(f.Requests()).To(BeEmpty())
		f.recheck()

		f.setCloudsYAML(f.CloudsYAML())
		Eventually(f.status).Should(SatisfyAll(HaveField("Identity.ExpiresAt", BeNil()), HaveField("Conditions", Not(ContainElement(HaveField("Type", expiring))))))
		var warnings []string
		Expect(f.events()).To(ContainElement(HavePrefix("Warning"), &warnings))
		Expect(warnings).To(HaveExactElements("Warning CredentialsExpiring: " + condition.Message))
		stillReady()
	})
})
