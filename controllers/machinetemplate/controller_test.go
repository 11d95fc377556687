package machinetemplate

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestCapacity(t *testing.T) {
	for name, test := range map[string]struct {
		disk    int
		volume  int32
		storage string
	}{
		"the flavor's disk": {20, 0, "20Gi"},
		"a root volume":     {20, 50, "50Gi"},
		"neither":           {0, 0, "0"},
	} {
		got := capacity(flavors.Flavor{VCPUs: 4, RAM: 8192, Disk: test.disk}, infrav1.RootVolume{SizeGiB: test.volume})
		NewWithT(t).Expect([]string{got.Cpu().String(), got.Memory().String(), got.StorageEphemeral().String()}).To(HaveExactElements("4", "8Gi", test.storage), name)
	}
}

func TestOnlyAClusterClassOwnsAClassTemplate(t *testing.T) {
	for kind, want := range map[string]bool{"ClusterClass": true, "Cluster": false} {
		template := &infrav1.OpenStackMachineTemplate{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: kind}}}}
		NewWithT(t).Expect(isClassTemplate(template)).To(Equal(want), kind)
	}
}
