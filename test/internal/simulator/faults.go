package simulator

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Effect is what a Fault does to a request.
type Effect int

const (
	// Refuse answers with Status (default 500) and changes nothing.
	Refuse Effect = iota
	// LoseReply lets the write land, then drops the connection, or answers with
	// Status if that is set.
	LoseReply
	// LandLate drops the connection, or answers with Status if that is set. The
	// write lands after Delay or, with no Delay, when the fault is removed.
	LandLate
	// Hang gives no answer until the client gives up, in which case nothing
	// lands, or until Delay has passed or the fault is removed.
	Hang
	// NotJSON answers with Status (default 200) and a proxy's HTML page, and
	// changes nothing.
	NotJSON
	// Proceed lets the request land and be answered, for the sake of Landed.
	Proceed
)

// Fault describes which requests go wrong, and how. Empty fields match everything.
type Fault struct {
	Service Service
	Method  string
	// Path is a regular expression, sought anywhere in the path: "/floatingips$".
	Path         string
	BodyContains string
	// Times is how many requests it strikes; 0 means all until it is removed.
	Times int

	Effect Effect
	Status int
	// Body is sent as it is. The default is an error in the service's own form.
	Body  string
	Delay time.Duration
	// KeepRefusal has LoseReply lose only the reply to a request that succeeds.
	KeepRefusal bool
	// Landed, if set, is told the cloud's own answer to a request that has reached
	// it. A reply that is still owed waits for it to return.
	Landed func(status int)
}

// Injection is a Fault that has been put in place.
type Injection struct {
	fault   Fault
	path    *regexp.Regexp
	project *Project
	choose  func(Request) *Fault
	hits    int
	removed chan struct{}
}

// Inject puts a fault in the way of the project's users; Clients never meet it.
// Where several faults match a request, the oldest strikes.
func (p *Project) Inject(fault Fault) *Injection {
	injection := &Injection{fault: fault, path: regexp.MustCompile(fault.Path), project: p, removed: make(chan struct{})}
	defer p.lock()()
	p.injections = append(p.injections, injection)
	return injection
}

// Intercept asks choose about every request of the project's users that meets no
// older fault, and gives it the effect that is returned, if any. The cloud is not
// locked meanwhile, so choose may look at the project.
func (p *Project) Intercept(choose func(Request) *Fault) *Injection {
	injection := &Injection{choose: choose, path: regexp.MustCompile(""), project: p, removed: make(chan struct{})}
	defer p.lock()()
	p.injections = append(p.injections, injection)
	return injection
}

// resolve returns what a matching request meets, or nil.
func (i *Injection) resolve(r Request) *Injection {
	if i.choose == nil {
		return i
	}
	fault := i.choose(r)
	if fault == nil {
		return nil
	}
	return &Injection{fault: *fault, project: i.project, removed: i.removed}
}

// Hits counts the requests that the fault has struck.
func (i *Injection) Hits() int {
	defer i.project.lock()()
	return i.hits
}

// Remove ends the fault, and lets go of the requests that it holds.
func (i *Injection) Remove() {
	defer i.project.lock()()
	if at := slices.Index(i.project.injections, i); at >= 0 {
		i.project.injections = slices.Delete(i.project.injections, at, at+1)
		close(i.removed)
	}
}

func (i *Injection) matches(r *Request) bool {
	f := i.fault
	return (f.Times == 0 || i.hits < f.Times) &&
		cmp.Or(f.Service, r.Service) == r.Service && cmp.Or(f.Method, r.Method) == r.Method &&
		i.path.MatchString(r.Path) && strings.Contains(r.Body, f.BodyContains)
}

// strike gives the reply to a request that met the fault, or nil for none.
func (i *Injection) strike(ctx context.Context, at *endpoint, handle func() *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	land := func() *httptest.ResponseRecorder {
		reply := handle()
		if i.fault.Landed != nil {
			i.fault.Landed(reply.Code)
		}
		return reply
	}
	status, body, contentType := i.fault.Status, i.fault.Body, "application/json"
	switch i.fault.Effect {
	case Proceed:
		return land()
	case Refuse:
		status = cmp.Or(status, http.StatusInternalServerError)
	case LoseReply:
		if reply := land(); i.fault.KeepRefusal && reply.Code >= http.StatusBadRequest {
			return reply
		}
	case LandLate:
		go func() {
			if i.wait(i.project.cloud.ctx) {
				land()
			}
		}()
	case Hang:
		if i.wait(ctx) {
			return land()
		}
		return nil
	case NotJSON:
		status, contentType = cmp.Or(status, http.StatusOK), "text/html"
		body = cmp.Or(body, "<html><body><h1>Down for maintenance</h1></body></html>\n")
	}
	if status == 0 {
		return nil
	}
	reply := httptest.NewRecorder()
	if body == "" {
		writeRefusal(reply, at, refuse(status, "InjectedFault", "%s (injected fault)", http.StatusText(status)))
		return reply
	}
	reply.Header().Set("Content-Type", contentType)
	reply.WriteHeader(status)
	reply.Body.WriteString(body)
	return reply
}

// wait returns true once a held request may land, or false if ctx ends first.
func (i *Injection) wait(ctx context.Context) bool {
	var elapsed <-chan time.Time
	if i.fault.Delay > 0 {
		elapsed = time.After(i.fault.Delay)
	}
	select {
	case <-elapsed:
	case <-i.removed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
