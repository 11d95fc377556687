package simulator

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
)

// Values of provisioning_status.
const (
	active        = "ACTIVE"
	failed        = "ERROR"
	pendingCreate = "PENDING_CREATE"
	pendingUpdate = "PENDING_UPDATE"
	pendingDelete = "PENDING_DELETE"
)

// balancerState is what a load balancer has beyond its API fields.
type balancerState struct {
	// working is set while a write is being applied.
	working bool
	holds   int
	// heldStep is the worker's next step, if a hold has stopped it.
	heldStep func()
	broken   bool
	// plumbing has the ports and the security group that go when it does.
	plumbing []*resource
	// group and amphoraPort are in plumbing too.
	group, amphoraPort *resource
	// vipGroups are those of vip_sg_ids that have been applied.
	vipGroups []string
	floating  map[netip.Addr]bool
	sockets   map[netip.AddrPort]net.Listener
}

func (r *resource) status() string { return r.str("provisioning_status") }

func (r *resource) setStatus(status string) {
	r.doc["provisioning_status"], r.doc["updated_at"] = status, timestamp()
	if status == active {
		r.doc["operating_status"] = "ONLINE"
	}
}

// root is the load balancer that an Octavia resource belongs to.
func (r *resource) root() *resource {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

func checkUnlocked(res *resource) *refusal {
	if lb := res.root(); lb.status() != active {
		return refuse(http.StatusConflict, "", "Load Balancer %s is immutable and cannot be updated.", lb.id)
	}
	return nil
}

// work locks a load balancer and, in two steps, carries out what is pending on
// some of its resources. Between the steps its listeners have lost their old rules
// and do not yet have their new ones.
func (c *Cloud) work(changed ...*resource) {
	first, lb := changed[0], changed[0].root()
	if lb.status() == active {
		lb.setStatus(pendingUpdate)
	}
	lb.balancer.working = true
	bystanders := listenersAbove(first)
	for _, listener := range bystanders {
		listener.setStatus(pendingUpdate)
	}
	c.step(lb, func() {
		cutOff := lb.project.octavia.cutOff > 0 && hasAmphorae(lb) && lb.status() != pendingCreate && lb.status() != pendingDelete
		listeners, ok := listenersToApply(first, cutOff)
		for _, listener := range listeners {
			dropOldRules(listener)
		}
		c.step(lb, func() {
			for _, listener := range listeners {
				ok = addNewRules(listener) && ok
			}
			if cutOff {
				failAll(changed)
			} else {
				c.finish(changed, ok)
			}
			// Whatever they were before, and whether or not the write failed.
			for _, listener := range bystanders {
				listener.setStatus(active)
			}
			lb.balancer.working = false
			settle(lb)
			c.syncSockets(lb)
		})
	})
}

// listenersAbove gives the listeners that a write to a pool, a member or a monitor locks.
func listenersAbove(res *resource) []*resource {
	switch res.kind {
	case Pool:
		return listenersOf(res)
	case Member, HealthMonitor:
		return listenersOf(res.parent)
	default:
		return nil
	}
}

func (c *Cloud) step(lb *resource, step func()) {
	c.after(c.options.ApplyTime/2, func() {
		if lb.balancer.holds > 0 {
			lb.balancer.heldStep = step
		} else {
			step()
		}
	})
}

// finish ends a write that reached the amphorae.
func (c *Cloud) finish(changed []*resource, rulesApplied bool) {
	for _, res := range changed {
		switch {
		case res.status() == pendingDelete:
			c.dismantle(res)
		case res.kind == Listener && !rulesApplied:
			res.setStatus(failed)
		case res.kind == LoadBalancer:
			plugVIPGroups(res)
			res.setStatus(active)
		default:
			res.setStatus(active)
		}
	}
}

// failAll ends a write that did not reach the amphorae, and takes every listener with it.
func failAll(changed []*resource) {
	lb := changed[0].root()
	lb.balancer.broken = lb.balancer.broken || changed[0] == lb
	for _, res := range slices.Concat(changed, lb.kids(Listener)) {
		res.setStatus(failed)
	}
}

// settle gives a load balancer with no work in hand its status.
func settle(lb *resource) {
	switch state := lb.balancer; {
	case state.working:
	case state.holds > 0:
		lb.setStatus(pendingUpdate)
	case state.broken:
		lb.setStatus(failed)
	default:
		lb.setStatus(active)
	}
}

func (c *Cloud) dismantle(res *resource) {
	if res.kind == Pool {
		for _, listener := range listenersOf(res) {
			listener.doc["default_pool_id"] = nil
		}
	}
	if res.kind == Listener {
		res.filter.apply(Rules{})
	}
	if res.kind == LoadBalancer {
		for _, listener := range res.kids(Listener) {
			listener.filter.apply(Rules{})
		}
		c.removePlumbing(res)
	}
	c.remove(res)
}

// HoldLoadBalancer keeps a load balancer PENDING_UPDATE, or in the PENDING_* state
// that it is in, until release is called. Work in hand stops where it is.
func (p *Project) HoldLoadBalancer(id string) (release func(), err error) {
	defer p.lock()()
	lb, err := p.own(LoadBalancer, id)
	if err != nil {
		return nil, err
	}
	state := lb.balancer
	state.holds++
	settle(lb)
	return sync.OnceFunc(func() {
		defer p.lock()()
		state.holds--
		settle(lb)
		if step := state.heldStep; step != nil {
			state.heldStep = nil
			p.cloud.step(lb, step)
		}
	}), nil
}

// BreakLoadBalancer puts a load balancer in ERROR, once any work in hand is done,
// until repair is called. It goes on filtering, and refuses every write but its deletion.
func (p *Project) BreakLoadBalancer(id string) (repair func(), err error) {
	defer p.lock()()
	lb, err := p.own(LoadBalancer, id)
	if err != nil {
		return nil, err
	}
	lb.balancer.broken = true
	settle(lb)
	return func() {
		defer p.lock()()
		lb.balancer.broken = false
		settle(lb)
	}, nil
}

// FailListenerApplies makes the project's listeners fail as they do when Octavia's
// own quota of rules is full, until stop is called. Old rules go and half of the new
// ones come; the listener shows the requested list and ERROR, and its load balancer
// returns to ACTIVE. A write that needs no new rule still succeeds.
func (p *Project) FailListenerApplies() (stop func()) { return p.raise(&p.octavia.outOfQuota) }

// FailListenerUpdates makes a write to one of the project's listeners fail as it does
// when Octavia cannot find the group lb-<ID>, until stop is called. No rule changes,
// so a revoked range stays admitted; the listener shows the requested list and ERROR.
// Writes to pools, members and monitors succeed, and so hide the ERROR.
func (p *Project) FailListenerUpdates() (stop func()) { return p.raise(&p.octavia.groupLost) }

// CutOffAmphorae makes the project's amphorae unreachable for Octavia, until stop is
// called. They go on serving. Every write fails with no rule changed, and leaves what
// was written and all the listeners in ERROR; but a write to a pool, a member or a
// monitor leaves that pool's listeners ACTIVE.
func (p *Project) CutOffAmphorae() (stop func()) { return p.raise(&p.octavia.cutOff) }

// raise counts one more cause of a fault, until stop is called.
func (p *Project) raise(causes *int) (stop func()) {
	defer p.lock()()
	*causes++
	return sync.OnceFunc(func() {
		defer p.lock()()
		*causes--
	})
}

// FailOverAmphora replaces an amphora, as Octavia's health manager does, and at once.
// The listeners in ERROR become ACTIVE, and no rule changes.
func (p *Project) FailOverAmphora(loadBalancerID string) error {
	defer p.lock()()
	lb, err := p.own(LoadBalancer, loadBalancerID)
	if err != nil {
		return err
	}
	for _, listener := range lb.kids(Listener) {
		if listener.status() == failed {
			listener.setStatus(active)
		}
	}
	return nil
}
