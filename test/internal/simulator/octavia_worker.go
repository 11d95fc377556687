package simulator

import (
	"net"
	"net/http"
	"net/netip"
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
	floating map[netip.Addr]bool
	sockets  map[netip.AddrPort]net.Listener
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
// some of its resources. Between the steps a listener has lost its old rules and
// does not yet have its new ones.
func (c *Cloud) work(changed ...*resource) {
	lb := changed[0].root()
	if lb.status() == active {
		lb.setStatus(pendingUpdate)
	}
	lb.balancer.working = true
	c.step(lb, func() {
		for _, res := range changed {
			if res.kind == Listener {
				dropOldRules(res)
			}
		}
		c.step(lb, func() {
			for _, res := range changed {
				c.finish(res)
			}
			lb.balancer.working = false
			settle(lb)
			c.syncSockets(lb)
		})
	})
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

func (c *Cloud) finish(res *resource) {
	switch {
	case res.status() == pendingDelete:
		c.dismantle(res)
	case res.kind == Listener && !addNewRules(res):
		res.setStatus(failed)
	default:
		res.setStatus(active)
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
func (p *Project) FailListenerApplies() (stop func()) {
	defer p.lock()()
	p.failApplies++
	return sync.OnceFunc(func() {
		defer p.lock()()
		p.failApplies--
	})
}
