package ownership

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
)

func TestCredentialsAreSaidToHaveExpiredWhenTheyDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, object := NewWithT(t), &infrav1.OpenStackCluster{}
		object.Status.Identity = &infrav1.IdentityStatus{ExpiresAt: new(metav1.NewTime(time.Now().Add(time.Minute)))}
		s := &Scope{Record: OfCluster(object), Scope: &base.Scope{Object: object, Events: base.Events{Recorder: &events.FakeRecorder{}}}}

		g.Expect(s.ReportExpiry(time.Hour)).To(Equal(time.Minute))
		g.Expect(conditions.GetReason(object, infrav1.CredentialsExpiringCondition)).To(Equal("ExpiresSoon"))
		time.Sleep(time.Minute)
		g.Expect(s.ReportExpiry(time.Hour)).To(Equal(time.Hour))
		g.Expect(conditions.GetReason(object, infrav1.CredentialsExpiringCondition)).To(Equal("Expired"))
	})
}
