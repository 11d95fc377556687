package capo

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// CloudMachine is a machine with one port, on the cluster's network.
type CloudMachine struct {
	Name          string
	ControlPlane  bool
	RootVolumeGiB int
	// Volumes are the sizes of the additional block devices, by name.
	Volumes map[string]int
	Trunk   bool
}

// MadeServer is a machine's server or the bastion, and what goes with it.
type MadeServer struct {
	Name, ID, Address                       string
	PortIDs, TrunkIDs, VolumeIDs, MemberIDs []string
	// FloatingIPID and FloatingIP are the bastion's.
	FloatingIPID, FloatingIP string
}

// ProviderID is what CAPO writes for a machine with no region of its own.
func (s *MadeServer) ProviderID() string { return "openstack:///" + s.ID }

// AddMachine makes one more machine. It is not safe for concurrent use.
func (m *Made) AddMachine(ctx context.Context, machine CloudMachine) (*MadeServer, error) {
	b := &cloudBuilder{Made: m}
	server := b.machine(ctx, machine)
	return server, b.err
}

func (m *Made) listenerName(port int) string {
	return fmt.Sprintf("%s-kubeapi-%d", m.networkName(), port)
}

func (b *cloudBuilder) bastion(ctx context.Context) {
	name := b.spec.Cluster + "-bastion"
	portName := name + "-0"
	if b.spec.OldBastionPorts {
		portName = b.spec.Namespace + "-" + portName
	}
	b.Bastion = b.server(ctx, CloudMachine{Name: name}, portName, "bastion")
	b.Bastion.FloatingIPID, b.Bastion.FloatingIP = b.floatingIP(ctx)
	b.attach(ctx, b.Bastion.FloatingIP, b.Bastion.PortIDs[0])
}

func (b *cloudBuilder) machine(ctx context.Context, machine CloudMachine) *MadeServer {
	role := "worker"
	if machine.ControlPlane {
		role = "controlplane"
	}
	server := b.server(ctx, machine, machine.Name+"-0", role)
	b.Machines[machine.Name] = server
	switch {
	case !machine.ControlPlane:
	case b.spec.NoLoadBalancer:
		b.attach(ctx, b.FloatingIP, server.PortIDs[0])
	default:
		for _, port := range b.spec.Ports {
			server.MemberIDs = append(server.MemberIDs, b.inOctavia(ctx, "pools/"+b.PoolIDs[port]+"/members", "member", cloudFields{
				"name": b.listenerName(port) + "-" + machine.Name, "address": server.Address, "protocol_port": port,
			}).text("id"))
		}
	}
	return server
}

func (b *cloudBuilder) server(ctx context.Context, machine CloudMachine, portName, role string) *MadeServer {
	description := cloudDescription(b.spec.Cluster)
	port := b.inNeutron(ctx, "port", cloudFields{
		"name": portName, "description": description, "network_id": b.NetworkID,
		"fixed_ips": []cloudFields{{"subnet_id": b.SubnetID}}, "security_groups": []string{b.SecurityGroups[role]},
	})
	made := &MadeServer{Name: machine.Name, PortIDs: []string{port.text("id")}}
	for _, ip := range port.list("fixed_ips") {
		made.Address = ip.text("ip_address")
	}
	if machine.Trunk {
		made.TrunkIDs = []string{b.inNeutron(ctx, "trunk", cloudFields{"name": portName, "description": description, "port_id": port.text("id")}).text("id")}
	}

	fields := cloudFields{"name": machine.Name, "flavorRef": b.spec.FlavorID, "imageRef": b.spec.ImageID, "networks": []cloudFields{{"port": port.text("id")}}}
	boot := cloudFields{"source_type": "image", "destination_type": "local", "uuid": b.spec.ImageID, "boot_index": 0, "delete_on_termination": true}
	if machine.RootVolumeGiB > 0 {
		boot = b.volume(ctx, made, cloudFields{
			"name": machine.Name + "-root", "description": "Root volume for " + machine.Name, "size": machine.RootVolumeGiB, "imageRef": b.spec.ImageID,
		})
		boot["boot_index"], fields["imageRef"] = 0, ""
	}
	devices := []cloudFields{boot}
	for _, name := range slices.Sorted(maps.Keys(machine.Volumes)) {
		device := b.volume(ctx, made, cloudFields{"name": machine.Name + "-" + name, "description": "Additional block device for " + machine.Name, "size": machine.Volumes[name]})
		device["tag"] = name
		devices = append(devices, device)
	}
	if len(made.VolumeIDs) > 0 {
		fields["block_device_mapping_v2"] = devices
	}
	if len(b.spec.Tags) > 0 {
		fields["tags"] = b.spec.Tags
	}
	nova := *b.cloud.Compute
	nova.Microversion = "2.60"
	made.ID = b.create(ctx, &nova, "servers", "server", fields).text("id")
	b.await(ctx, &nova, "servers/"+made.ID, "server", "status", "ACTIVE")
	return made
}

// volume returns the block device mapping.
func (b *cloudBuilder) volume(ctx context.Context, server *MadeServer, fields cloudFields) cloudFields {
	id := b.create(ctx, b.cloud.BlockStorage, "volumes", "volume", fields).text("id")
	b.await(ctx, b.cloud.BlockStorage, "volumes/"+id, "volume", "status", "available")
	server.VolumeIDs = append(server.VolumeIDs, id)
	return cloudFields{"source_type": "volume", "destination_type": "volume", "uuid": id, "boot_index": -1, "delete_on_termination": true}
}
