package simulator

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"sync"
)

// BlockDevice is an entry of a server's block_device_mapping_v2.
type BlockDevice struct {
	// Source is "image", "volume" or "blank", and Destination is "local" or "volume".
	Source, Destination string
	UUID, Tag           string
	SizeGiB, BootIndex  int
	DeleteOnTermination bool
}

// ServerState is a copy of a server, with what the API does not show.
type ServerState struct {
	ID, Name, Status, Fault string
	Deleting                bool
	// ImageID is empty for a server that boots from a volume.
	FlavorID, FlavorName, ImageID string
	KeyName, Zone                 string
	ConfigDrive                   bool
	// UserData is decoded.
	UserData []byte
	Metadata map[string]string
	Tags     []string
	// Hints are as JSON has them: a number is a float64.
	Hints        map[string]any
	BlockDevices []BlockDevice
	// Ports are those that it asked for and that still exist, in order.
	Ports []PortState
}

// PortState is a copy of a port, with what only an administrator sees.
type PortState struct {
	ID, Name, Description, NetworkID, MACAddress string
	DeviceID, DeviceOwner, TrunkID               string
	VNICType, HostID, DNSName                    string
	Profile                                      map[string]any
	AdminStateUp, PortSecurity                   bool
	PropagateUplinkStatus                        bool
	FixedIPs, FloatingIPs                        []netip.Addr
	SecurityGroupIDs, Tags                       []string
	// AddressPairs are the addresses or CIDRs of its allowed_address_pairs.
	AddressPairs []string
}

// VolumeState is a copy of a volume.
type VolumeState struct {
	ID, Name, Description, Status string
	Type, Zone                    string
	SizeGiB                       int
	Metadata                      map[string]string
	// ImageID is set once the image has been copied, and ServerID while it is in use.
	ImageID, ServerID string
}

// Servers lists the project's servers, oldest first.
func (p *Project) Servers() []ServerState {
	defer p.lock()()
	c := p.cloud
	return each(c.having(Server, "project_id", p.ID), func(server *resource) ServerState {
		build := server.build
		ports := each(build.portIDs, func(id string) *resource { return c.byID[id] })
		return ServerState{
			ID: server.id, Name: server.str("name"), Status: server.str("status"), Fault: server.sub("fault").str("message"),
			Deleting: server.str(taskState) == "deleting", FlavorID: build.flavor.id, FlavorName: build.flavor.str("name"), ImageID: build.imageID,
			KeyName: server.str("key_name"), Zone: server.str(serverZone), ConfigDrive: server.str("config_drive") != "",
			UserData: slices.Clone(build.userData), Metadata: server.texts("metadata"), Tags: server.strs("tags"),
			Hints: deepCopy(build.hints), BlockDevices: slices.Clone(build.devices),
			Ports: each(where(ports, func(port *resource) bool { return port != nil }), c.portState),
		}
	})
}

// Ports lists the project's ports, those of routers and load balancers too, oldest first.
func (p *Project) Ports() []PortState {
	defer p.lock()()
	return each(p.cloud.having(Port, "project_id", p.ID), p.cloud.portState)
}

func (c *Cloud) portState(port *resource) PortState {
	return PortState{
		ID: port.id, Name: port.str("name"), Description: port.str("description"), NetworkID: port.parent.id, MACAddress: port.str("mac_address"),
		DeviceID: port.str("device_id"), DeviceOwner: port.str("device_owner"), TrunkID: cmp.Or(each(c.having(Trunk, "port_id", port.id), idOf)...),
		VNICType: port.str("binding:vnic_type"), HostID: port.str("binding:host_id"), DNSName: port.str("dns_name"),
		Profile: deepCopy(port.sub("binding:profile")), AdminStateUp: port.flag("admin_state_up"), PortSecurity: port.flag("port_security_enabled"),
		PropagateUplinkStatus: port.flag("propagate_uplink_status"), SecurityGroupIDs: port.strs("security_groups"), Tags: port.strs("tags"),
		FixedIPs:     each(port.docs("fixed_ips"), func(ip doc) netip.Addr { return ip.addr("ip_address") }),
		FloatingIPs:  each(c.having(FloatingIP, "port_id", port.id), func(ip *resource) netip.Addr { return ip.addr("floating_ip_address") }),
		AddressPairs: each(port.docs("allowed_address_pairs"), func(pair doc) string { return pair.str("ip_address") }),
	}
}

// Volumes lists the project's volumes, oldest first.
func (p *Project) Volumes() []VolumeState {
	defer p.lock()()
	return each(p.cloud.having(Volume, "project_id", p.ID), func(volume *resource) VolumeState {
		return VolumeState{
			ID: volume.id, Name: volume.str("name"), Description: volume.str("description"), Status: volume.str("status"),
			Type: volume.str("volume_type"), Zone: volume.str("availability_zone"), SizeGiB: volume.num("size"),
			Metadata: volume.texts("metadata"), ImageID: volume.sub("volume_image_metadata").str("image_id"),
			ServerID: cmp.Or(each(volume.docs("attachments"), func(attachment doc) string { return attachment.str("server_id") })...),
		}
	})
}

func deepCopy(d doc) (copied map[string]any) {
	encoded, _ := json.Marshal(d)
	_ = json.Unmarshal(encoded, &copied)
	return copied
}

// FailServers makes the servers that the project creates until stop is called go from
// BUILD to ERROR, as they do when no host fits: their ports are never bound.
func (p *Project) FailServers(fault string) (stop func()) {
	return p.fail(&p.serverFaults, cmp.Or(fault, "No valid host was found. "))
}

// FailVolumes makes the volumes that the project creates until stop is called go from
// creating to error. Cinder's list of messages has the reason.
func (p *Project) FailVolumes(reason string) (stop func()) {
	return p.fail(&p.volumeFaults, cmp.Or(reason, "schedule allocate volume:Could not find any available weighted backend."))
}

func (p *Project) fail(faults *[]*string, message string) (stop func()) {
	defer p.lock()()
	*faults = append(*faults, &message)
	return sync.OnceFunc(func() {
		defer p.lock()()
		*faults = slices.DeleteFunc(*faults, func(other *string) bool { return other == &message })
	})
}

func newest(faults []*string) string {
	if len(faults) == 0 {
		return ""
	}
	return *faults[len(faults)-1]
}

// SetServerStatus gives a server a status such as SHUTOFF or ERROR, and a fault unless
// that is empty. Its ports and volumes stay as they are.
func (p *Project) SetServerStatus(id, status, fault string) error {
	defer p.lock()()
	server, err := p.own(Server, id)
	if err == nil {
		setServerStatus(server, status, fault)
	}
	return err
}

// SetVolumeStatus gives a volume a status such as error_deleting.
func (p *Project) SetVolumeStatus(id, status string) error {
	defer p.lock()()
	volume, err := p.own(Volume, id)
	if err == nil {
		volume.doc["status"] = status
	}
	return err
}
