package simulator

import "net/http"

// trunks follows the Open vSwitch driver, which can neither make nor delete
// the trunk of a port that is bound to a host.
func (c *Cloud) trunks() *neutronKind {
	return &neutronKind{
		kind:     Trunk,
		defaults: doc{"name": "", "description": "", "port_id": "", "admin_state_up": true, "sub_ports": []doc{}},
		derived:  doc{"status": "DOWN"},
		mutable:  []string{"admin_state_up"},
		create: func(r *call, trunk *resource) *refusal {
			port, refused := c.neutronFind(r, Port, trunk.str("port_id"))
			switch {
			case refused != nil:
				return refused
			case len(c.having(Trunk, "port_id", port.id)) > 0, port.str("binding:host_id") != "":
				return refuse(http.StatusConflict, "ParentPortInUse", "Port %s is currently in use and is not eligible for use as a parent port.", port.id)
			}
			return nil
		},
		release: func(trunk *resource) *refusal {
			if port := c.byID[trunk.str("port_id")]; port != nil && port.str("binding:host_id") != "" {
				return refuse(http.StatusConflict, "TrunkInUse", "Trunk %s is currently in use.", trunk.id)
			}
			return nil
		},
	}
}
