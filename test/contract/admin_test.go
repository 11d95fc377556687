package contract

import (
	"errors"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	. "github.com/onsi/ginkgo/v2"

	"github.com/portcullis-capi/portcullis/test/internal/lab"
)

// needAdminNeutron gives Neutron as an administrator in another project. It skips a spec on a real cloud that is not the lab.
func needAdminNeutron() *gophercloud.ServiceClient {
	GinkgoHelper()
	if project != nil {
		return simulatedCloud.AdminClients().Network
	}
	found, err := lab.Find()
	if errors.Is(err, lab.ErrAbsent) {
		Skip(err.Error())
	}
	return must(openstack.NewNetworkV2(must(found, err).Admin.ProviderClient, endpoints))
}
