package access

import (
	"testing"

	. "github.com/onsi/gomega"

)

func TestTheEndpointIsAdmittedOnlyWhereTheGroupEnforces(t *testing.T) {
	for name, shape := range shapes {
		plan := newWorld(shape).plan()
		NewWithT(t).Expect(plan.APIList().Covers(prefix("203.0.113.10/32"))).To(Equal(name != "amphora"), name)
	}
}
