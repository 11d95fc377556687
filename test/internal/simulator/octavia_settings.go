package simulator

import "slices"

// VendorProvider is an Octavia provider that stores and shows a listener's list, and admits everyone.
const VendorProvider = "a10"

var (
	// amphoraNames are the names of one driver.
	amphoraNames = []string{"amphora", "amphorav2", "octavia"}
	providers    = slices.Concat(amphoraNames, []string{"ovn", "no-cidrs", VendorProvider})
)

// octaviaSettings make Octavia differ for one project, so that specs can share a cloud.
type octaviaSettings struct {
	defaultProvider string
	// newerAPI is a minor version that replaces the cloud's, if it is higher.
	newerAPI       int
	unlimitedPages bool
	// These count the causes of each fault.
	outOfQuota, groupLost, cutOff int
}

func hasAmphorae(lb *resource) bool { return slices.Contains(amphoraNames, lb.str("provider")) }

func (p *Project) octaviaAPI() int { return max(p.cloud.octaviaAPI, p.octavia.newerAPI) }

// SetDefaultProvider sets the provider of the project's load balancers that name none. The default is amphora.
func (p *Project) SetDefaultProvider(name string) {
	defer p.lock()()
	p.octavia.defaultProvider = name
}

// UnlimitOctaviaPages has Octavia list for the project as with pagination_max_limit = -1:
// a listing that sends no limit gets everything, and a link to limit=None, which gets 400.
func (p *Project) UnlimitOctaviaPages() {
	defer p.lock()()
	p.octavia.unlimitedPages = true
}
