package cluster

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/events"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/base"
)

func TestEachListThatComesIntoForceHasAnEvent(t *testing.T) {
	type status = infrav1.OpenStackClusterStatus
	const a, b = "127.5.0.0/24", "127.6.0.0/24"
	api := func(cidrs ...string) status {
		return status{APIServerLoadBalancer: &infrav1.LoadBalancer{AllowedCIDRs: cidrs}}
	}
	port := func(cidrs ...string) status {
		return status{APIAccess: &infrav1.APIAccessStatus{Ports: []infrav1.PortAccessStatus{{Port: 8132, AllowedCIDRs: cidrs}}}}
	}
	for name, test := range map[string]struct {
		before, after status
		restricted    bool
		want          string
	}{
		"no change":           {api(a, b), api(b, a), true, "^$"},
		"an edit":             {api(a), api(b), true, "^Normal APIAccessChanged .*removed " + a + "; added " + b + "$"},
		"an opening":          {api(a), api(), false, "^Warning APIAccessOpened .*open to everyone"},
		"an unconfirmed list": {api(a), api(), true, "^$"},
		"a port's own list":   {port(a, b), port(a), true, "^Normal APIAccessChanged .*8132.*removed " + b + "$"},
	} {
		object, recorder := restricted(), events.NewFakeRecorder(9)
		object.Spec.APIServerLoadBalancer.Restricted, object.Status = &test.restricted, test.after
		recordListChanges(base.Events{Recorder: recorder}, object, &test.before)
		var notes []string
		for len(recorder.Events) > 0 {
			notes = append(notes, <-recorder.Events)
		}
		NewWithT(t).Expect(strings.Join(notes, "\n")).To(MatchRegexp(test.want), name)
	}
}
