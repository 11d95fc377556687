package base

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestACloudCannotSwellStatus(t *testing.T) {
	g, huge := NewWithT(t), strings.Repeat("a", mostStatusBytes)
	object := &infrav1.OpenStackCluster{}
	conditions.Set(object, Condition(infrav1.APIAccessEnforcedCondition, nil))
	stored := object.Status.DeepCopy()
	s := (&Controller{Events: Events{Recorder: &events.FakeRecorder{}}}).NewScope(object, &object.Status, stored)

	object.Status.APIAccess = &infrav1.APIAccessStatus{Entries: []infrav1.APIAccessEntry{{Description: huge}}}
	g.Expect(s.revertIfTooLarge()).To(Succeed())
	g.Expect(object.Status.APIAccess).NotTo(BeNil())

	object.Status.Identity = &infrav1.IdentityStatus{UserName: huge}
	g.Expect(s.revertIfTooLarge()).To(MatchError(ContainSubstring("128 KiB")))
	g.Expect(object.Status.Identity).To(BeNil())
	g.Expect(conditions.GetReason(object, "Ready")).To(Equal("ReplyTooLarge"))
	g.Expect(conditions.Get(object, infrav1.APIAccessEnforcedCondition).Status).To(Equal(metav1.ConditionUnknown))
	g.Expect(s.StatusChanged()).To(BeTrue())
}
