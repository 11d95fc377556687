package simulator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"k8s.io/apimachinery/pkg/util/wait"
)

// What recordings take for granted. A change to any of these, or to fixedID, spoils those that exist.
const (
	recordedProject = "0123456789abcdef0123456789abcdef"
	recordedNetwork = "recorded"
	// recordedRange is outside the ranges that claimRange picks from.
	recordedRange = "127.100.0.0/24"
	// recordedMicroversion stands for the one that the client sent to Nova.
	recordedMicroversion = "2.60"
)

// Recording is a project's state, as the writes that led to it. It holds only what
// the APIs take and show, so a later simulator can replay it.
type Recording []RecordedWrite

// RecordedWrite is a request that succeeded.
type RecordedWrite struct {
	Service Service            `json:"service"`
	Method  string             `json:"method"`
	Path    string             `json:"path"`
	Body    json.RawMessage    `json:"body,omitempty"`
	Created []RecordedResource `json:"created,omitempty"`
}

// RecordedResource is what the cloud chose for a new resource.
type RecordedResource struct {
	Kind    Kind   `json:"kind"`
	ID      string `json:"id"`
	Address string `json:"address,omitempty"`
}

// NewRecordedProject makes the cloud's one project for Record or Replay. Its ID is the same in
// every cloud, as are those of the flavors, the images and its external network, "recorded".
// That network's loopback range is fixed too, so it waits for any other such cloud on the machine to close.
func (c *Cloud) NewRecordedProject(ctx context.Context) (*Project, error) {
	var claim net.PacketConn
	gateway := netip.AddrPortFrom(netip.MustParsePrefix(recordedRange).Addr().Next(), 9696)
	if err := retry(ctx, 10*time.Minute, func() (err error) {
		claim, err = new(net.ListenConfig).ListenPacket(ctx, "udp", gateway.String())
		return err
	}); err != nil {
		return nil, fmt.Errorf("claiming %s: %w", recordedRange, err)
	}

	p := c.NewProject()
	c.mu.Lock()
	c.closers = append(c.closers, claim)
	delete(c.projects, p.ID)
	p.ID, c.projects[recordedProject] = recordedProject, p
	for region, group := range p.defaultGroups {
		c.remove(group)
		p.presetIDs = map[Kind][]string{SecurityGroup: {fixedID("default " + region)}}
		p.defaultGroups[region] = c.addDefaultGroup(p, region)
	}
	for _, r := range slices.Concat(c.tables[flavorKind], c.tables[imageKind]) {
		c.remove(r)
		r.id = fixedID(r.str("name") + " " + r.region)
		r.doc["id"] = r.id
		c.insert(r)
	}
	c.mu.Unlock()

	networkID, neutron := fixedID("network"), c.AdminClients()
	return p, errors.Join(
		c.operator.send(ctx, neutron, RecordedWrite{
			Service: Neutron, Method: http.MethodPost, Path: "/v2.0/networks", Created: []RecordedResource{{Kind: Network, ID: networkID}},
			Body: fmt.Appendf(nil, `{"network": {"name": %q, "router:external": true}}`, recordedNetwork),
		}),
		c.operator.send(ctx, neutron, RecordedWrite{
			Service: Neutron, Method: http.MethodPost, Path: "/v2.0/subnets", Created: []RecordedResource{{Kind: Subnet, ID: fixedID("subnet")}},
			Body: fmt.Appendf(nil, `{"subnet": {"network_id": %q, "cidr": %q, "ip_version": 4, "enable_dhcp": false}}`, networkID, recordedRange),
		}),
	)
}

// Record notes the writes of the project's users, which then land one at a time.
// It returns a function that gives those so far.
func (p *Project) Record() func() Recording {
	var recording Recording
	var turn sync.Mutex
	p.Intercept(func(r Request) *Fault {
		if !r.Writes() {
			return nil
		}
		turn.Lock()
		before := p.Inventory()
		return &Fault{Effect: Proceed, Landed: func(status int) {
			defer turn.Unlock()
			if status >= http.StatusBadRequest {
				return
			}
			write := RecordedWrite{Service: r.Service, Method: r.Method, Path: r.Path, Body: []byte(r.Body)}
			if r.Query != "" {
				write.Path += "?" + r.Query
			}
			for _, now := range p.Inventory() {
				if !slices.ContainsFunc(before, func(old Resource) bool { return old.ID == now.ID }) {
					write.Created = append(write.Created, RecordedResource{Kind: now.Kind, ID: now.ID, Address: firstAddress(p.Fields(now.ID))})
				}
			}
			recording = append(recording, write)
		}}
	})
	return func() Recording {
		turn.Lock()
		defer turn.Unlock()
		return slices.Clone(recording)
	}
}

// Replay sends a recording's writes again, with the same IDs and addresses as a
// result. It returns once nothing is in progress, and leaves the request log alone.
func (p *Project) Replay(ctx context.Context, recording Recording) error {
	clients := p.Clients()
	for i, write := range recording {
		// A write is refused while an earlier one is still being carried out.
		if err := retry(ctx, patience, func() error { return p.send(ctx, clients, write) }); err != nil {
			return fmt.Errorf("replaying write %d: %w", i, err)
		}
		for _, created := range write.Created {
			if fields := p.Fields(created.ID); fields == nil || firstAddress(fields) != created.Address {
				return fmt.Errorf("write %d, %s %s, once created %+v, and the simulator now has %v", i, write.Method, write.Path, created, fields)
			}
		}
	}
	return retry(ctx, patience, func() error {
		if slices.ContainsFunc(p.LoadBalancers(), func(lb LoadBalancerState) bool { return lb.Status != active }) ||
			slices.ContainsFunc(p.Servers(), func(server ServerState) bool { return server.Status != active }) {
			return errors.New("after the replay, a load balancer or a server is not ACTIVE")
		}
		return nil
	})
}

func (p *Project) send(ctx context.Context, clients Clients, write RecordedWrite) error {
	ids := map[Kind][]string{}
	for _, created := range write.Created {
		ids[created.Kind] = append(ids[created.Kind], created.ID)
	}
	p.setPresetIDs(ids)
	defer p.setPresetIDs(nil)

	options := &gophercloud.RequestOpts{
		OkCodes:     []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent},
		MoreHeaders: map[string]string{"X-OpenStack-Nova-API-Version": recordedMicroversion},
	}
	if len(write.Body) > 0 {
		options.JSONBody = write.Body
	}
	// The clients share one token, which every service takes.
	_, err := clients.Network.ProviderClient.Request(ctx, write.Method, p.cloud.url(write.Service)+write.Path, options) //nolint:bodyclose // Request closes it.
	return err
}

func (p *Project) setPresetIDs(ids map[Kind][]string) {
	defer p.lock()()
	p.presetIDs = ids
}

// nextID is random, unless a replay has given one.
func (p *Project) nextID(kind Kind) string {
	preset := p.presetIDs[kind]
	if len(preset) == 0 {
		return newID()
	}
	p.presetIDs[kind] = preset[1:]
	return preset[0]
}

func fixedID(name string) string {
	b := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// firstAddress is that of a floating IP, a port or a router's gateway.
func firstAddress(fields doc) string {
	fixed := slices.Concat(fields.docs("fixed_ips"), fields.sub(gatewayInfo).docs("external_fixed_ips"))
	if len(fixed) > 0 {
		return fixed[0].str("ip_address")
	}
	return fields.str("floating_ip_address")
}

// retry returns the last error of an attempt that has not succeeded in time.
func retry(ctx context.Context, limit time.Duration, attempt func() error) error {
	var last error
	ended := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return cmp.Or(last, ended)
}
