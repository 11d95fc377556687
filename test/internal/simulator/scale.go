package simulator

import "time"

// SetPace replaces the options Latency and ApplyTime, so that a large fleet can
// be built quickly and then measured at a real cloud's pace.
func (c *Cloud) SetPace(latency, applyTime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options.Latency, c.options.ApplyTime = latency, applyTime
}

func (c *Cloud) latency() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.options.Latency
}

// DiscardRequests empties the cloud's log and every project's.
func (c *Cloud) DiscardRequests() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = nil
	for _, p := range c.projects {
		p.log = nil
	}
}

// InForce gives a listener's rules if it and its load balancer are ACTIVE. It
// costs the same in a cloud of any size, and so can be polled.
func (p *Project) InForce(listenerID string) (Rules, bool) {
	defer p.lock()()
	listener, err := p.own(Listener, listenerID)
	if err != nil || listener.status() != active || listener.parent.status() != active {
		return Rules{}, false
	}
	return listener.filter.applied().sortedCopy(), true
}
